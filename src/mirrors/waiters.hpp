#pragma once

#include <string>
#include <vector>

#include "delivery/view.hpp"
#include "model/event.hpp"

namespace outboxd {

class ProgressSaver;
class Store;
struct LaneState;

/// Lets a request wait for its writes to reach every mirror. Callable from any thread.
class Waiters {
 public:
  struct Written {
    RecordKey key;
    Seq seq;
    bool changed;
  };

  Waiters(Store& store, DeliveryView view, ProgressSaver& saver) : store_(store), view_(view), saver_(saver) {}

  /// Whether every mirror that takes these records has them, within `patience`. False at once if no mirror takes any,
  /// or too many requests wait already.
  bool wait(const std::vector<Written>& writes, Duration patience);

 private:
  struct Need {
    const LaneState* index;
    std::string subject;
    Seq seq;
    bool changed;
  };

  std::vector<Need> needs_of(const std::vector<LaneState>& indexes, const std::vector<Written>& writes);
  void refresh_doubtful(std::vector<Need>& needs);
  bool any_given_up(const std::vector<Need>& needs);

  Store& store_;
  DeliveryView view_;
  ProgressSaver& saver_;
};

}  // namespace outboxd
