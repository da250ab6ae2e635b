// Long jobs: changes in bulk and imports change what they should, each record once, and nothing else.
#include "files/bulk_change.hpp"
#include "files/import.hpp"
#include "model/at_most.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

constexpr std::string_view prefix = "things/";

class Bulk final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"change in bulk", 8, [this] { change(); }}, {"import a file", 8, [this] { import(); }}};
  }

  bool explain(const Entry& entry) override {
    const Event& event = entry.event;
    const auto due = expected_.extract(event.subject.value_or(""));
    if (!due) return false;
    const std::optional<Value>& value = due.mapped();
    world_.journal.demand(value ? event.data().text() == value->text() : event.is_record("deleted"),
                          "a long job made {} of {}", event.data().text(), due.key());
    world_.journal.demand(entry.target.has_value() == is_silent_, "notify is not heeded");
    Written written = world_.begin_event(entry.seq, std::string(event.id()), due.key(), time_,
                                         fmt::format("long job {}", world_.application.new_version()));
    written.is_silent = is_silent_;
    value ? books_.put(entry.seq, std::move(written), *value) : books_.remove(entry.seq, std::move(written));
    return true;
  }

 private:
  /// What each record is to hold, or nothing where it is to go.
  using Outcomes = std::map<std::string, std::optional<Value>>;

  /// Otherwise the model could not say what a job should find, or whether it was stored.
  bool is_certain() const { return !world_.is_in_doubt() && !world_.box.is_dying; }

  std::map<std::string, Value> things() const {
    std::map<std::string, Value> found;
    for (const auto& [subject, stored] : books_.records) {
      if (subject.starts_with(prefix)) found[subject] = stored.value;
    }
    return found;
  }

  Value draw_value() { return {world_.application.new_version(), dice_.one_in(2), dice_.below(3)}; }

  void change() {
    if (!is_certain()) return;
    const std::int64_t group = dice_.below(3);
    const bool deletes = dice_.one_in(3);
    const std::int64_t count = 1000 * world_.application.new_version();
    const std::int64_t at_most = dice_.below(6);
    world_.journal.note("{} at most {} things of group {}", deletes ? "delete" : "patch", at_most, group);
    const auto is_other = [&](const auto& each) { return each.second.group != group; };
    auto checked = things();
    std::erase_if(checked, is_other);

    const JsonText where = json_object("group", group);
    BulkChange job(*world_.box.store, {"things", Where::of_records(where.view())},
                   deletes ? std::nullopt : std::optional(json_object("count", count)), Rights::all());
    try {
      job.check(at_most, [] {});
    } catch (const TooManyRecords& problem) {
      world_.journal.demand(problem.count == std::ssize(checked) && problem.count > at_most,
                            "at_most was refused over {} records", problem.count);
      return;
    }
    world_.journal.demand(job.total() == std::ssize(checked) && job.total() <= at_most, "{} matched", job.total());

    // A record may leave the group, or join it, between the check and its turn.
    if (dice_.one_in(2)) {
      world_.application.send({{{.subject = fmt::format("things/{}", dice_.below(4)), .value = draw_value()}}});
    }
    Outcomes outcomes;
    for (auto [subject, value] : things()) {
      if (value.group != group || !checked.contains(subject)) continue;
      value.count = count;
      outcomes[subject] = deletes ? std::nullopt : std::optional(value);
    }
    const auto changed = std::ssize(outcomes);
    if (!run(job, std::move(outcomes), false)) return;
    world_.journal.demand(job.result().view()["changed"].integer() == changed, "{} is wrong", job.result().text());
  }

  void import() {
    if (!is_certain()) return;
    ImportOptions options{.collection = "things", .id_fields = {"id"}, .data_field = "data"};
    options.merges = dice_.one_in(2);
    options.syncs = dice_.one_in(4);
    options.checks_seqs = !options.syncs && dice_.one_in(3);
    options.notifies = !dice_.one_in(3);
    world_.journal.note("import: merges {}, syncs {}, checks seqs {}, notifies {}", options.merges, options.syncs,
                        options.checks_seqs, options.notifies);
    const auto stored = things();
    Outcomes outcomes;
    for (const auto& [subject, value] : stored) {
      if (options.syncs) outcomes[subject] = std::nullopt;
    }
    std::string file;
    for (auto id = dice_.below(10); id >= 0; id -= 1 + dice_.below(2)) {
      const std::string subject = fmt::format("things/{}", id);
      const auto old = stored.find(subject);
      Value value = draw_value();
      std::string data = value.text();
      if (options.merges && old != stored.end()) {
        data = fmt::format(R"({{"low":{},"version":{},"mark":"{}"}})", value.low, value.version, value.mark());
        value = {value.version,     value.low,         old->second.group,
                 old->second.email, old->second.count, old->second.padding};
      }
      const bool is_stale = dice_.one_in(3);
      const auto seq = (old != stored.end() ? number(books_.version_of(subject)) : 0) + (is_stale ? 1 : 0);
      file += fmt::format(R"({{"id":{},"seq":{},"data":{}}})", id, seq, data) + '\n';
      if (!is_stale || !options.checks_seqs) outcomes[subject] = value;
    }
    Import job(*world_.box.store, options);
    world_.journal.demand(job.check([&](const auto& take) { take(file); }), "a sound file was refused");
    run(job, std::move(outcomes), !options.notifies);
  }

  /// False if it could not.
  bool run(LongJob& job, Outcomes outcomes, bool is_silent) {
    if (!is_certain() || job.total() == 0) return false;
    time_.earliest = world_.calendar.truth();
    job.write_group();
    time_.latest = world_.calendar.mark();
    world_.journal.demand(job.done() == job.total(), "a few rows took more than one group");
    expected_ = std::move(outcomes);
    is_silent_ = is_silent;
    world_.read_outbox();
    const Outcomes missed = std::exchange(expected_, {});
    world_.journal.demand(missed.empty(), "a long job missed {} records", missed.size());
    return true;
  }

  Dice& dice_ = world_.dice;
  Books& books_ = world_.books;
  Outcomes expected_;
  bool is_silent_ = false;
  Between time_;
};

const Joins<Bulk> bulk("bulk");

}  // namespace
}  // namespace outboxd::test
