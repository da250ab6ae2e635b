#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>

#include "base/worker.hpp"
#include "sources/source_kind.hpp"
#include "store/writer.hpp"

namespace outboxd {

/// What became of a message.
struct Arrival {
  enum class Fate {
    stored,
    /// Nothing was changed.
    repeat,
    /// It is among the failed messages.
    kept,
    /// It could not be stored, and there is no room for another failed message.
    turned_away,
  };

  Fate fate = Fate::stored;
  /// As far as it is known.
  RecordKey key;
  /// For the last two.
  std::optional<Problem> reason;
};

/// What becomes of a message that is turned away.
enum class Overflow { sent_again, dropped };

/// How a source has fared since the server started.
struct SourceTally {
  std::int64_t stored = 0;
  std::int64_t repeats = 0;
  std::int64_t kept = 0;
  std::int64_t turned_away = 0;
  /// Requests whose signature was not accepted.
  std::int64_t refused = 0;
  std::optional<std::string> last_refusal;
  std::optional<WallTime> last_stored_at;
  /// Both are empty while it works.
  std::optional<WallTime> failing_since;
  std::optional<std::string> last_error;
  /// The kind's own, with their details.
  std::map<std::string, std::string> alerts;
};

/// The box as one source sees it. It outlasts changes of the source's settings. Callable from any thread.
class Arrivals {
 public:
  /// Withdraws the erasures up to a notice, as `Eraser::withdraw_through` does.
  using Withdraw = std::function<void(Seq)>;

  Arrivals(std::string name, Store& store, Withdraw withdraw)
      : name_(std::move(name)), store_(store), withdraw_(std::move(withdraw)) {}

  /// Stores or keeps each message, in order, in one commit. Once it has returned, the sender may be told
  /// yes. If it throws a `Problem`, as on a full disk, nothing was committed.
  std::vector<Arrival> take(const Inlet& inlet, std::span<const Message> messages, Overflow overflow);

  /// For a kind that applies its own ops: `Writer::write`, after which any erasure that `work` began is withdrawn.
  /// `work` returns how many records it has stored or removed.
  void commit(const std::function<std::int64_t(Transaction&)>& work, WriteRules rules = {.adds_data = true});

  /// A small text of the kind's own, such as a position, or empty. It outlasts a PUT, and goes with the source.
  std::string state(Database& database) const;
  void save_state(Transaction& transaction, std::string_view state) const;

  void note_working() EXCLUDES(mutex_);
  /// Raises `source_failing` until `note_working`. An alert is sent on, so `why` quotes no record and no secret.
  void note_failure(std::string why) EXCLUDES(mutex_);
  void note_refusal(std::string why) EXCLUDES(mutex_);
  /// Raises an alert about this source, or with no `detail` clears it.
  void set_alert(const std::string& name, const std::optional<std::string>& detail) EXCLUDES(mutex_);
  /// For a new inlet, which finds its own.
  void forget_troubles() EXCLUDES(mutex_);

  /// Ends the sleep between two steps.
  Bell& bell() { return bell_; }
  SourceTally tally() const EXCLUDES(mutex_);

 private:
  void count_stored(std::int64_t count, WallTime time) REQUIRES(mutex_);

  const std::string name_;
  Store& store_;
  const Withdraw withdraw_;
  Bell bell_;
  mutable Mutex mutex_;
  SourceTally tally_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
