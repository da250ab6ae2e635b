#pragma once

#include "base/shared_value.hpp"
#include "sources/arrivals.hpp"
#include "sources/failed_messages.hpp"
#include "sources/source.hpp"

namespace outboxd {

/// A source as it is stored, with its secrets open.
struct SourceSetup {
  Source source;
  /// Tells it from an earlier one of its name.
  std::int64_t made = 0;
  bool from_file = false;
  /// The reason, or empty.
  std::string paused;
  /// Why the stored settings cannot be used, or empty.
  std::string flaw;
};

struct SourceStatus {
  SourceSetup setup;
  /// `ok`, `failing` or `paused`.
  std::string_view state;
  /// Why it is not `ok`. It quotes no message.
  std::optional<std::string> reason;
  SourceTally tally;
  std::int64_t failed = 0;
  std::int64_t dropped = 0;
  /// An object with the kind's own members.
  JsonText own;

  const std::string& name() const { return setup.source.name; }
  void write(JsonWriter& out) const;
};

/// One setup of a source, with its inlet and that one's thread. Any change makes another.
class RunningSource {
 public:
  RunningSource(SourceSetup setup, std::shared_ptr<Arrivals> arrivals, Store& store, Random& random);
  ~RunningSource() { end_steps(); }

  /// Gives its steps a thread, if it has any to take. This and the next are for one thread at a time.
  void start();
  /// Returns once no step runs. An inlet with steps goes with them, and one without still answers.
  void end_steps();
  /// One step, whose failure it notes. Returns how long to wait.
  Duration step();

  const SourceSetup& setup() const { return setup_; }
  const std::shared_ptr<Arrivals>& arrivals() const { return arrivals_; }
  /// Null where the settings cannot be used, and after `end_steps`. It must not outlive this.
  std::shared_ptr<Inlet> inlet() const { return inlet_.get(); }
  SourceStatus status(FailedCount count) const;

 private:
  std::string without_secrets(std::string text) const;

  const SourceSetup setup_;
  const std::shared_ptr<Arrivals> arrivals_;
  std::vector<std::string> secrets_;
  SharedValue<std::shared_ptr<Inlet>> inlet_;
  std::atomic<bool> is_ending_ = false;
  Duration backoff_{};
  std::optional<Worker> worker_;
};

}  // namespace outboxd
