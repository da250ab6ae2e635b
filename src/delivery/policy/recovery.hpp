#pragma once

#include <memory>
#include <optional>

#include "delivery/policy/health.hpp"
#include "model/notes.hpp"

namespace outboxd {

/// What follows when a destination shows that it works. An accepted request is *evidence* against the deliveries that
/// were held when it left: they are tried at once, and die if they fail. After trouble it also *wakes* the lane, which
/// ends every retry wait.
class Recovery {
 public:
  /// How one request ended.
  struct Sign {
    Verdict verdict;
    Instant left_at;
    /// It left before it was due.
    bool early = false;
    /// The destination's health before and after it.
    Health::State before;
    Health::State after;
    /// It carried only removals, which a mirror may take while it can store nothing.
    bool hollow = false;
    /// The next request cannot leave earlier.
    Instant next_chance;
    /// False where a success says nothing of the receivers that failed, as among workers.
    bool may_wake = true;
  };

  explicit Recovery(std::shared_ptr<Notes> notes) : notes_(std::move(notes)) { reread_notes(); }

  void reread_notes();
  void observe(const Sign& sign, const RetryPolicy& policy, Instant now);

  /// When the latest accepted request left, if it has only just been accepted and little has failed since.
  std::optional<Instant> evidence(Instant now) const;

  /// Whether it has been withdrawn since, however old it is.
  bool is_evidence_withdrawn() const { return !accepted_left_at_; }

  /// When a recovery calls for a wake; `never` if none does.
  Instant wake_due() const { return wake_wanted_ ? rest_until_ : never; }
  /// `asked` if a person has, by an action or a change of settings.
  void begin_wake(bool asked);
  void end_wake();
  /// Counts the wakes from one.
  std::int64_t wake() const { return wake_; }
  bool is_waking() const { return waking_; }

 private:
  void save();

  std::shared_ptr<Notes> notes_;
  std::int64_t wake_ = 0;
  bool waking_ = false;
  /// Failed requests since the last accepted one, counted as far as it matters.
  int setbacks_ = 0;

  bool wake_wanted_ = false;
  bool wake_was_asked_ = true;
  Instant rest_until_;
  std::optional<Instant> accepted_left_at_;
  Instant evidence_until_;
  /// What the failures since the last accepted request weigh against it.
  int doubt_ = 0;
};

}  // namespace outboxd
