#include "sinks/pull/kind.hpp"

#include <stdexcept>
#include <vector>

namespace outboxd {
namespace {

/// It only gives the lane its shape: one delivery at a time.
class PullSink final : public Sink {
 public:
  SinkShape shape() const override { return {}; }

  Cancel send(std::vector<Delivery> /*batch*/, Done /*done*/) override {
    throw std::logic_error("Nothing is sent to a destination that is pulled");
  }
};

class PullKind final : public Kind {
 public:
  const KindTraits& traits() const override {
    static const KindTraits traits{
        .name = "pull", .label = "Workers", .about = "Your own programs ask for each event", .is_pulled = true};
    return traits;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& /*context*/) const override {
    return std::make_shared<PullSink>();
  }
};

}  // namespace

std::shared_ptr<const Kind> make_pull_kind() { return std::make_shared<PullKind>(); }

}  // namespace outboxd
