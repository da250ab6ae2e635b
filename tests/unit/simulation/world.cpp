#include "unit/simulation/world.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "store/tables/outbox.hpp"

namespace outboxd::test {
namespace {

/// A duty that has not paused after so many steps never will.
constexpr int duty_steps_max = 500;

EngineSettings draw_settings(Dice& dice) {
  EngineSettings settings{.dispatch = {.sequential = dice.one_in(5)}};
  settings.retention.events_bytes = dice.one_in(2) ? 4 * kib : gib;
  settings.retention.events_age = dice.one_of<Duration>({1min, 12h, 7 * 24h});
  return settings;
}

}  // namespace

std::map<std::string, MakePart>& all_parts() {
  static std::map<std::string, MakePart> parts;
  return parts;
}

World::World(std::uint64_t seed, bool is_aloud)
    : dice(seed),
      journal(is_aloud),
      box(draw_settings(dice), seed % 8 == 3, seed),
      calendar(box.clock, dice.random(), ClockSettings().settle) {
  books.read_at = calendar.truth();
  for (const auto& [name, make] : all_parts()) parts.push_back(make(*this));
  for (const auto& part : parts) std::ranges::move(part->actions(), std::back_inserter(actions));
  for (const auto& part : parts) part->on_start();
}

World::~World() {
  if (box.is_running()) stop(Rig::Stop::kill);
}

bool World::is_explained(const Problem& problem) const {
  return is_in_doubt() || box.is_dying || (box.has_lacked_room && problem.is(code::disk_full));
}

void World::act(const Action& action) {
  try {
    action.run();
  } catch (const Problem& problem) {
    journal.note("{} is refused: {}", action.name, problem.what());
    journal.demand(is_explained(problem) && box.is_running(), "{} failed: {}", action.name, problem.what());
  }
  read_outbox();
}

void World::act(const std::string& name) {
  const auto action = std::ranges::find(actions, name, &Action::name);
  expect(action != actions.end(), "some part has an action of that name");
  act(*action);
}

bool World::attempt(const std::function<void()>& duty) {
  bool has_worked = true;
  try {
    duty();
  } catch (const Problem& problem) {
    journal.demand(is_explained(problem), "a duty failed: {}", problem.what());
    has_worked = false;
  }
  read_outbox();
  return has_worked;
}

bool World::finish(const std::function<Duration()>& duty) {
  return attempt([&] {
    int steps = 0;
    while (duty() == 0ms && journal.demand(++steps < duty_steps_max, "a duty never pauses")) {
    }
  });
}

void World::stop(Rig::Stop how) {
  journal.note("{}", how == Rig::Stop::clean ? "stop" : how == Rig::Stop::kill ? "kill" : "power cut");
  for (const auto& part : parts) part->before_stop(how);
  box.halt(how);
  if (has_bad_clock && dice.one_in(2)) {
    journal.note("{}", calendar.switch_off());
  } else {
    calendar.restart();
  }
  ++memory.upsets;
}

void World::start() {
  boot();
  const Seq last_seq = box.store->writer().last_seq();
  journal.note("start at seq {}", number(last_seq));
  claim(last_seq >= books.read_through, Stake::event(books.read_through), "the outbox has lost its end, after seq {}",
        number(last_seq));
  books.read_through = std::min(books.read_through, last_seq);
  seq_floor_ = books.known.highest_seq;
  application.ask_again();
  read_outbox();
  for (const auto& part : parts) part->on_start();
  if (!std::exchange(is_restored, false) || is_in_doubt()) return;
  for (const auto& part : parts) part->compare();
}

void World::boot() {
  for (int refusals = 0;; ++refusals) {
    try {
      return box.boot();
    } catch (const Problem& problem) {
      const std::string text = fmt::format("{}. {}", problem.what(), problem.hint);
      journal.note("the start is refused: {}", text);
      const bool helps = text.find("restore") != std::string::npos || text.find("salvage") != std::string::npos;
      journal.demand(is_in_doubt() && helps && refusals == 0, "the start was refused: {}", text);
    }
    if (journal.has_fault() || std::ranges::none_of(parts, &Part::rescue)) throw NothingLeft();
  }
}

void World::restart(Rig::Stop how) {
  stop(how);
  start();
}

void World::wait(Duration duration, int wakes, Rig::Duties duties) {
  journal.note("wait {}", format_duration(duration));
  const Duration stride = duration / wakes + 1ms;
  for (Duration left = duration;;) {
    Duration idle{};
    attempt([&] { idle = box.run_until_idle(); });
    if (left == 0ms) break;
    const Duration step = std::min(std::max(idle, stride), left);
    box.clock.advance(step);
    left -= step;
  }
  if (duties == Rig::Duties::dispatch_alone) return;
  attempt([&] { box.engine->repair(); });
  attempt([&] { box.engine->keep_house(); });
  attempt([&] { box.engine->backfill(); });
  box.engine->reconciler().join();
}

void World::break_promise(const Stake& stake, const std::string& what) {
  if (journal.demand(books.doubt.excuses(stake, what), "{}", what)) journal.note("for a loss to excuse: {}", what);
}

void World::note_seq(Seq seq) {
  if (!claim(seq > seq_floor_, Stake::anything(seq_floor_), "seq fell from {} to {}", number(seq_floor_),
             number(seq))) {
    seq_floor_ = {};
  }
  books.known.highest_seq = std::max(books.known.highest_seq, seq);
  memory.highest_seq = std::max(memory.highest_seq, seq);
}

Written World::begin_event(Seq seq, std::string id, std::string subject, Between born, const std::string& meaning) {
  note_seq(seq);
  claim(memory.seqs.insert(seq).second, Stake::anything(seq), "seq {} is used twice", number(seq));
  journal.demand(memory.ids.try_emplace(id, meaning).first->second == meaning, "the id {} is used twice", id);
  return {std::move(id), std::move(subject), born};
}

void World::read_outbox() {
  if (!box.is_running()) return;
  try {
    std::vector<Entry> entries;
    if (box.store->writer().last_seq() > books.read_through) {
      scan_entries(*box.database(), books.read_through, [&](Entry entry) {
        entries.push_back(std::move(entry));
        return true;
      });
    }
    for (const Entry& entry : entries) {
      explain(entry);
      books.read_through = std::max(books.read_through, entry.seq);
    }
    books.read_at = calendar.truth();
  } catch (const Problem& problem) {
    journal.demand(is_explained(problem), "the outbox cannot be read: {}", problem.what());
  }
}

void World::explain(const Entry& entry) {
  const Event& event = entry.event;
  if (entry.seq != event.seq || is_own_type(event.type) || event.is_record("snapshot")) return note_seq(entry.seq);
  if (const auto known = books.events.find(entry.seq); known != books.events.end() && known->second.id == event.id()) {
    return;
  }
  journal.note("the box makes {} {} of {}", number(entry.seq), event.type, event.subject.value_or(""));
  journal.demand(std::ranges::any_of(parts, [&](const auto& part) { return part->explain(entry); }),
                 "the event {} was invented: {}", number(entry.seq), event.body);
}

std::string World::new_path() { return fmt::format("{}/{}", elsewhere.path(), ++paths_); }

}  // namespace outboxd::test
