#include "delivery/lane/inbox.hpp"

#include <utility>

namespace outboxd {

class Inbox::Slip {
 public:
  Slip(std::shared_ptr<Inbox> inbox, DestinationId destination, std::uint64_t flight)
      : inbox_(std::move(inbox)), destination_(destination), flight_(flight) {}
  Slip(const Slip&) = delete;
  ~Slip() { hand_in({}); }

  void hand_in(std::vector<Outcome> outcomes) {
    if (handed_in_.exchange(true)) return;
    {
      const Lock lock(inbox_->mutex_);
      inbox_->arrivals_.push_back({destination_, flight_, std::move(outcomes)});
    }
    inbox_->bell_.ring();
  }

 private:
  std::shared_ptr<Inbox> inbox_;
  DestinationId destination_;
  std::uint64_t flight_;
  std::atomic<bool> handed_in_ = false;
};

Sink::Done Inbox::done_for(DestinationId destination, std::uint64_t flight) {
  return [slip = std::make_shared<Slip>(shared_from_this(), destination, flight)](std::vector<Outcome> outcomes) {
    slip->hand_in(std::move(outcomes));
  };
}

std::vector<Inbox::Arrival> Inbox::take() {
  const Lock lock(mutex_);
  return std::exchange(arrivals_, {});
}

}  // namespace outboxd
