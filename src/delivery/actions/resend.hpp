#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "delivery/actions/trace.hpp"
#include "delivery/view.hpp"
#include "store/tables/dead_letters.hpp"

namespace outboxd {

class ProgressSaver;
class Store;

struct DeadLetterChoice {
  std::optional<std::vector<std::int64_t>> ids;
  DeadLetterFilter filter;
  bool dry_run = false;
  /// Ids only grow, so this leaves out the letters that came later.
  std::int64_t last_id = number(seq_max);
};

struct RedriveCounts {
  std::int64_t redriven = 0;
  /// Retired unsent, since they would have overwritten a later version.
  std::int64_t superseded = 0;
};

struct ReplayRequest {
  Seq after{};
  std::optional<WallTime> since;
  bool dry_run = false;
  Seq through = seq_max;
  /// Only events from before this time.
  std::optional<WallTime> until;
};

/// Owes events again, and gives up dead letters. Each call works in small commits between other writes, on what was
/// there when it began, and returns a count. Callable from any thread.
class Resender {
 public:
  Resender(Store& store, DeliveryView view, ProgressSaver& saver)
      : store_(store), view_(view), saver_(saver), tracer_(store, view, saver) {}

  RedriveCounts redrive(DeadLetterChoice choice);
  std::int64_t discard_dead_letters(const DeadLetterChoice& choice);
  /// By the letter's mark, or by its record's last version, which may have arrived before the letter was made.
  bool is_superseded(const StoredDeadLetter& letter);
  /// Owes the destination every retained event that its filter takes today, but for those that a delay dropped.
  std::int64_t replay(const std::string& name, const ReplayRequest& request);

 private:
  using Letters = std::vector<StoredDeadLetter>;

  /// Visits the chosen letters, some hundreds at a time.
  void walk(const DeadLetterChoice& choice, const std::function<void(const Letters&)>& visit);
  void count_in_metrics(const Letters& letters, std::atomic<std::int64_t> LaneMetrics::*counter);

  Store& store_;
  DeliveryView view_;
  ProgressSaver& saver_;
  Tracer tracer_;
};

}  // namespace outboxd
