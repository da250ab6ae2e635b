#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/shared_value.hpp"
#include "sinks/outboxd/kind.hpp"

namespace outboxd {

class Alerts;
class DeliveryView;
class Sources;
class Store;

/// Begins this box's run, and reports to each head office that it mirrors to or follows. What is paused is left out.
class Reports {
 public:
  /// The sources that follow another box, by name.
  using Followed = std::function<std::map<std::string, up::Address>()>;

  /// `kinds` has the mirror `outboxd`.
  Reports(Store& store, const DeliveryView& deliveries, Alerts& alerts, const Kinds& kinds, Followed followed);
  ~Reports();

  /// Gives `run_once` a thread, which tests call instead. It comes before the lanes start, so that none waits for the
  /// run.
  void start();
  /// The run goes on, for the deliveries that are left.
  void stop() { worker_.reset(); }
  /// Waits for no answer. Returns how long to sleep.
  Duration run_once();

 private:
  struct Heard {
    /// Never, while an answer is awaited.
    Instant next_at;
    /// As the head office last asked.
    Duration interval = up::report_interval_max;
    /// Empty unless the head office has refused it.
    std::string error;
    bool is_conflict = false;
  };

  struct Addressee {
    up::Address address;
    std::shared_ptr<SharedValue<Heard>> heard;
  };

  void begin_run_if_wanted();
  /// By what an alert about each would name.
  std::map<std::string, up::Uplink> uplinks() const;
  void report(const std::string& about, const up::Uplink& uplink, const std::shared_ptr<SharedValue<Heard>>& heard);

  Store& store_;
  const DeliveryView& deliveries_;
  Alerts& alerts_;
  std::shared_ptr<const OutboxdKind> kind_;
  Followed followed_;
  std::map<std::string, Addressee> addressees_;
  std::optional<Worker> worker_;
};

/// For `Reports`.
std::map<std::string, up::Address> followed_boxes(const Sources& sources);

}  // namespace outboxd
