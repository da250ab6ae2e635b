#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "delivery/view.hpp"
#include "store/tables/dead_letters.hpp"

namespace outboxd {

class ProgressSaver;
class Store;
struct LaneMetrics;

struct DeadLetterChoice {
  std::optional<std::vector<std::int64_t>> ids;
  DeadLetterFilter filter;
  bool dry_run = false;
  /// Ids only grow, so this leaves out the letters that came later.
  std::int64_t last_id = number(seq_max);
};

struct ReplayRequest {
  Seq after{};
  std::optional<WallTime> since;
  bool dry_run = false;
  Seq through = seq_max;
};

/// Owes events again, and gives up dead letters. Each call works in small commits between other writes, on what was
/// there when it began, and returns a count. Callable from any thread.
class Resender {
 public:
  Resender(Store& store, DeliveryView view, ProgressSaver& saver) : store_(store), view_(view), saver_(saver) {}

  std::int64_t redrive(const DeadLetterChoice& choice);
  std::int64_t discard_dead_letters(const DeadLetterChoice& choice);
  /// Owes the destination every retained event that its filter takes today.
  std::int64_t replay(const std::string& name, const ReplayRequest& request);

 private:
  std::int64_t act_on_letters(const DeadLetterChoice& choice, void (*act)(Transaction&, const StoredDeadLetter&),
                              std::atomic<std::int64_t> LaneMetrics::*counter);

  Store& store_;
  DeliveryView view_;
  ProgressSaver& saver_;
};

}  // namespace outboxd
