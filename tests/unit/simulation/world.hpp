#pragma once

#include <set>

#include "unit/simulation/application.hpp"
#include "unit/simulation/books.hpp"
#include "unit/simulation/box.hpp"
#include "unit/simulation/calendar.hpp"
#include "unit/simulation/dice.hpp"
#include "unit/simulation/journal.hpp"
#include "unit/simulation/part.hpp"

namespace outboxd::test {

/// What the world remembers, whatever becomes of the box.
struct Memory {
  Seq highest_seq{};
  /// What each event id stands for.
  std::map<std::string, std::string> ids;
  std::set<Seq> seqs;
  /// That the sequence has given.
  std::set<std::int64_t> numbers;
  std::set<std::string> erased;
  /// Faults so far after which the box may have forgotten what arrived.
  int upsets = 0;
  bool has_been_harmed = false;
};

/// Thrown where a seed cannot go on, because damage has left nothing to start from.
struct NothingLeft {};

/// One box and all around it. Every start, stop and wait goes through here, so that the parts and the calendar hear of
/// it.
class World {
 public:
  World(std::uint64_t seed, bool is_aloud);
  ~World();

  /// Runs one action. What it throws is a fault, unless the state of the box explains it.
  void act(const Action& action);
  void act(const std::string& name);
  /// Runs one of the box's duties, which its thread would try again. False if it threw.
  bool attempt(const std::function<void()>& duty);
  /// The same, until the duty asks for a pause.
  bool finish(const std::function<Duration()>& duty);

  void stop(Rig::Stop how);
  void start();
  void restart(Rig::Stop how);
  Rig::Stop any_stop() { return dice.one_of({Rig::Stop::clean, Rig::Stop::kill, Rig::Stop::power_cut}); }
  /// Lets time pass while the box delivers. The box wakes at most `wakes` times.
  void wait(Duration duration, int wakes = 4, Rig::Duties duties = Rig::Duties::all);

  /// Like `Journal::demand`, for a promise that damage may break if the box lists the loss.
  template <typename... Arguments>
  bool claim(bool holds, const Stake& stake, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if (!holds) break_promise(stake, fmt::vformat(format, fmt::make_format_args(arguments...)));
    return holds;
  }

  /// Checks that the seq and the id are new. `meaning` tells the event from all others.
  Written begin_event(Seq seq, std::string id, std::string subject, Between born, const std::string& meaning);
  /// Has the parts explain the entries that no request made.
  void read_outbox();
  void explain(const Entry& entry);
  /// The time in which an entry that is being explained was made.
  Between since_last_read() { return {books.read_at, calendar.mark()}; }
  bool is_in_doubt() const { return books.doubt.holds(); }
  /// A folder that lasts as long as the seed. It is not made.
  std::string new_path();

  /// Declared first, since the box may end up in it.
  TempFolder elsewhere;
  Dice dice;
  Journal journal;
  Box box;
  Calendar calendar;
  /// The box may be off for a night, and find any time on its calendar.
  bool has_bad_clock = false;
  Books books;
  Memory memory;
  /// The box has looked everywhere and mended what it can, but the doubt has not been ended yet.
  bool is_reckoning = false;
  /// It has not started since.
  bool is_restored = false;
  Application application{*this};
  std::vector<Action> actions;
  std::vector<std::unique_ptr<Part>> parts;

 private:
  void break_promise(const Stake& stake, const std::string& what);
  void note_seq(Seq seq);
  bool is_explained(const Problem& problem) const;
  void boot();

  /// What the box had to know of at its start. Every new seq lies past it.
  Seq seq_floor_{};
  int paths_ = 0;
};

}  // namespace outboxd::test
