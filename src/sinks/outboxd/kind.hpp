#pragma once

#include <memory>

#include "model/kind.hpp"
#include "sinks/outboxd/uplink.hpp"

namespace outboxd {

/// The mirror `outboxd`. Its sinks send nothing until `Reports` has begun the box's run.
class OutboxdKind final : public Kind {
 public:
  explicit OutboxdKind(up::Carry carry) : carry_(std::move(carry)) {}

  const KindTraits& traits() const override;
  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override;

  up::Self& self() const { return *self_; }
  /// For a box that only reports there.
  up::Uplink uplink_to(up::Address address) const { return {std::move(address), carry_, self_, nullptr}; }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override;

  up::Carry carry_;
  std::shared_ptr<up::Self> self_ = std::make_shared<up::Self>();
};

std::shared_ptr<const Kind> make_outboxd_kind(Network& network);

/// Another box's `url`.
Field box_url_field();

}  // namespace outboxd
