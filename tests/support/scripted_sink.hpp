#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "model/kind.hpp"

namespace outboxd::test {

/// One request to a scripted destination.
struct Send {
  std::string destination;
  std::vector<Delivery> batch;
  Instant at;
  Sink::Done done;

  const Event& event() const { return *batch.front().event; }
};

/// The far end of every scripted destination. It outlives restarts, and is used by the one thread that steps the rig.
struct Receiver {
  /// Answers through `reply`, at once or later, or in any other way that a sink might.
  std::function<void(const Send&)> on_send = [this](const Send& send) { reply(send, Verdict::delivered); };
  /// Called on the comparison's thread before an index lists its documents.
  std::function<void()> on_listing = [] {};

  /// Gives the same verdict on the whole request, and takes its content in if that is `delivered`.
  void reply(const Send& send, Verdict verdict, std::optional<Duration> retry_after = {});
  /// From now on, answers each request with what `verdict_for` says.
  void answer(std::function<Verdict(const Send&)> verdict_for);
  void answer(Verdict verdict);
  /// From now on, leaves each request in `held`.
  void hold();

  std::vector<Seq> seqs(const std::string& destination);
  /// Whether each subject's events first arrived in the order of their seqs.
  bool is_in_order(const std::string& destination);

  int sends = 0;
  int cancels = 0;
  std::list<Send> held;
  /// Seq and subject, by destination, as they arrived.
  std::map<std::string, std::vector<std::pair<Seq, std::string>>> arrived;
  /// Version by subject: the one index that scripted index destinations write to.
  std::map<std::string, Seq> documents;
  int document_writes = 0;
};

/// The kind `scripted`, or `scripted_index`. Its fields are `batch_size` and `replaces`.
std::shared_ptr<const Kind> make_scripted_kind(Receiver& receiver, bool is_mirror);

}  // namespace outboxd::test
