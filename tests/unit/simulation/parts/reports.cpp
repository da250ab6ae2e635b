// A repeating event never goes twice under one id in one history, and each record is in the one report whose stretch of
// the outbox created it.
#include "schedule/reports/reporter.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/records.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

class Reports final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"repeat", 3,
             [this] {
               repeat("tick", {world_.dice.one_of({"* * * * *", "0 22 * * *"}), "Europe/Berlin"});
             }},
            {"report", 8, [this] { report(); }}};
  }

  bool explain(const Entry& entry) override {
    const Event& event = entry.event;
    if (!event.type.starts_with("repeat.")) return false;
    for (const auto& [seq, earlier] : books_.events) {
      world_.claim(earlier.id != event.id(), Stake::anything(entry.seq), "{} went twice for one time", event.type);
    }
    Written fired = world_.begin_event(entry.seq, std::string(event.id()), event.subject.value(),
                                       world_.since_last_read(), event.type);
    fired.data = event.data().text();
    books_.events[entry.seq] = std::move(fired);
    return true;
  }

  /// Or else the box would never come to rest.
  bool settle() override {
    return world_.attempt([&] {
      for (const char* key : {"tick", "takings"}) {
        if (!type_of_scheduled(*world_.box.database(), key)) continue;
        write(world_.box.store->writer(), {.ops = {Op{.verb = Op::Verb::cancel, .scheduled_key = key}}});
      }
    });
  }

 private:
  void repeat(const std::string& key, const ScheduleRule& rule) {
    world_.journal.note("repeat {} at {}", key, rule.repeat.value());
    world_.box.store->writer().write([&](Transaction& transaction) {
      schedule_event(
          transaction,
          {.key = key, .type = "repeat." + key, .subject = key, .data = JsonText::trusted("{}"), .rule = rule});
    });
  }

  void report() {
    if (world_.box.is_dying || world_.is_in_doubt()) return;
    repeat("takings", {.repeat = "* * * * *", .report = R"({"collection":"things","group_by":["version"]})"});
    world_.wait(1min);
    const auto ready = Reporter(*world_.box.store).prepare();
    if (!ready) return;
    world_.journal.note("the report up to {} is {}", number(ready->cut.seq), ready->data.text());
    if (!world_.memory.has_been_harmed) check(*ready);
    if (world_.dice.one_in(2)) world_.act(world_.dice.one_of({"put", "transaction", "erase"}));
    if (world_.dice.one_in(8)) return world_.restart(world_.any_stop());

    const Seq before = world_.box.store->writer().last_seq();
    Reporter(*world_.box.store).send(*ready);
    if (world_.box.store->writer().last_seq() == before) return;
    books_.reported_through = ready->cut.seq;
    for (const auto& [subject, notice] : books_.known.erasures) {
      world_.journal.demand(notice <= ready->read_after || notice > before, "a report may hold {}, which is erased",
                            subject);
    }
  }

  void check(const ReadyReport& report) {
    const Seq from = books_.reported_through;
    world_.journal.demand(report.cut.seq >= from, "a report ends before the last one");
    std::set<std::int64_t> versions;
    for (const JsonView item : report.data.view()["items"].elements()) {
      versions.insert(item["group"]["version"].integer().value());
    }
    for (const auto& [subject, stored] : books_.records) {
      if (!subject.starts_with("things/")) continue;
      const bool is_in = versions.erase(stored.value.version) > 0;
      // Nothing is left to tell which side of a cut it was created on.
      if (world_.has_bad_clock && books_.version_of(subject) != stored.created &&
          read_counter(*world_.box.database(), "removed_through") > number(from)) {
        continue;
      }
      // One that was changed at the very millisecond of its creation goes by that change, into the later report.
      const Record record = find_record(*world_.box.database(), RecordKey::of_subject(subject)).value();
      const Seq arrived = record.created_at == record.updated_at ? record.seq : stored.created;
      world_.journal.demand(is_in == (arrived > from && arrived <= report.cut.seq),
                            "{}, created at {}, is {} the report after {}", subject, number(stored.created),
                            is_in ? "in" : "not in", number(from));
    }
    world_.journal.demand(versions.empty(), "the report holds a record that is gone");
  }

  Books& books_ = world_.books;
};

const Joins<Reports> reports("reports");

}  // namespace
}  // namespace outboxd::test
