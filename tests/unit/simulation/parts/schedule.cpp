// Each scheduled event enters the outbox once, as it was last scheduled, when it is due. After a restore it may enter
// again, under the same id.
#include "schedule/scheduled.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

constexpr int keys = 6;

std::string key_of(std::int64_t index) { return fmt::format("timer{}", index); }

class Schedule final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"schedule", 20, [this] { schedule(); }},
            {"withdraw", 6, [this] { withdraw(key_of(world_.dice.below(keys))); }},
            {"emit", 20, [this] { emit(); }}};
  }

  bool explain(const Entry& entry) override {
    const Event& event = entry.event;
    if (event.type != "timer.rang") return false;
    const int version = static_cast<int>(event.data()["version"].integer().value_or(0));
    const auto timer = std::ranges::find(books_.timers, version, [](const auto& each) { return each.second.version; });
    const bool is_set = timer != books_.timers.end();
    // In doubt, it may be read only after it was erased, withdrawn or replaced.
    if (!world_.is_in_doubt()) world_.journal.demand(is_set, "{} was not scheduled", event.body);
    if (is_set) {
      world_.journal.demand(may_be_due(timer->second), "{} went early, at {}", timer->first,
                            format_time(world_.calendar.truth()));
      world_.journal.demand(timer->second.subject == event.subject, "{} was altered", timer->first);
      books_.timers.erase(timer);
    }
    const std::string& first_id = ids_.try_emplace(version, event.id()).first->second;
    world_.journal.demand(version == 0 || first_id == event.id(), "the scheduled event {} went again as {}", first_id,
                          event.id());
    Written fired = world_.begin_event(entry.seq, std::string(event.id()), event.subject.value(),
                                       world_.since_last_read(), fmt::format("timer {}", version));
    fired.data = event.data().text();
    fired.mark = Value{version}.mark();
    const auto erasure = books_.known.erasures.find(fired.subject);
    fired.is_erased = erasure != books_.known.erasures.end() && erasure->second > entry.seq;
    books_.events[entry.seq] = std::move(fired);
    return true;
  }

  void compare() override {
    for (int index = 0; index < keys; ++index) {
      const std::string key = key_of(index);
      const auto found = find_scheduled(*world_.box.database(), key);
      const auto timer = books_.timers.find(key);
      const bool is_set = timer != books_.timers.end();
      if (found ? is_set && found->data.view()["version"].integer() == timer->second.version : !is_set) continue;
      // Its event may have been pruned before it could be read.
      world_.claim(!found && world_.is_in_doubt() && may_be_due(timer->second),
                   Stake::anything(is_set ? timer->second.after : books_.known.highest_seq),
                   "what is scheduled as {} has changed", key);
      books_.timers.erase(key);
      if (!found) continue;
      books_.timers[key] = {};
      withdraw(key);
    }
  }

  bool settle() override {
    const Seq before = books_.read_through;
    emit();
    return books_.read_through == before &&
           std::ranges::none_of(books_.timers, [&](const auto& each) { return must_be_due(each.second); });
  }

 private:
  void schedule() {
    Dice& dice = world_.dice;
    const std::string key = key_of(dice.below(keys));
    const Duration wait = dice.up_to(dice.one_in(4) ? Duration(20h) : 30s);
    world_.application.send(
        {{{.verb = Op::Verb::emit,
           .subject = dice.one_in(3) ? world_.application.any_subject() : key,
           .value = {world_.application.new_version()},
           .key = key,
           .timing = dice.one_in(3) ? Timing{.at = world_.calendar.truth() + wait} : Timing{.delay = wait}}}});
  }

  void withdraw(const std::string& key) { world_.application.send({{{.verb = Op::Verb::cancel, .key = key}}}); }

  void emit() {
    world_.journal.note("emit what is due");
    if (!world_.finish([&] { return world_.box.engine->emit_scheduled(); }) || world_.is_in_doubt()) return;
    for (const auto& [key, timer] : books_.timers) world_.journal.demand(!must_be_due(timer), "{} is late", key);
  }

  bool may_be_due(const Timer& timer) const {
    Calendar& calendar = world_.calendar;
    if (timer.may_go_at_once) return true;
    return timer.at ? calendar.may_have_come(*timer.at) : calendar.may_have_passed(timer.set.earliest, timer.delay);
  }

  bool must_be_due(const Timer& timer) const {
    Calendar& calendar = world_.calendar;
    return timer.at ? calendar.must_have_come(*timer.at) : calendar.must_have_passed(timer.set.latest, timer.delay);
  }

  Books& books_ = world_.books;
  /// The id under which each first went, by its version.
  std::map<int, std::string> ids_;
};

const Joins<Schedule> schedule("schedule");

}  // namespace
}  // namespace outboxd::test
