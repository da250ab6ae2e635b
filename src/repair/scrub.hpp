#pragma once

#include <optional>

#include "store/store.hpp"

namespace outboxd {

class Repairs;

/// Reads the whole database slowly, again and again, so that rot is found before the data is needed. What it finds
/// goes to the store's signs of damage. One thread at a time.
class Scrub {
 public:
  Scrub(Store& store, Repairs& repairs, Duration every);

  /// Reads a little, if a pass is due or under way. Returns how long to wait.
  Duration run_once();
  /// Whether one is due or not.
  void begin_pass();
  bool is_under_way() const { return stage_ != Stage::resting; }

  /// When a pass last came to its end.
  static std::optional<WallTime> last_finished(Database& database);

 private:
  enum class Stage : std::int64_t { resting, records, outbox, pages };

  bool is_due() const;
  /// Returns how long to wait after it.
  Duration read_rows();
  void finish();
  void save();

  Store& store_;
  Repairs& repairs_;
  Duration every_;
  Stage stage_ = Stage::resting;
  /// The last rowid read.
  std::int64_t position_ = 0;
  WallTime finished_on_;
  /// The time between passes is counted from this. Empty if none was ever begun.
  std::optional<Instant> began_at_;
  Instant saved_at_;
};

}  // namespace outboxd
