#pragma once

#include "sinks/webhook/courier.hpp"
#include "sinks/webhook/settings.hpp"
#include "sinks/webhook/signature.hpp"
#include "sinks/webhook/signing_time.hpp"

namespace outboxd {

class WebhookSink final : public Sink {
 public:
  WebhookSink(WebhookSettings settings, const SinkContext& context, Network& network);

  SinkShape shape() const override;
  std::string batch_key(const Delivery& delivery) const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;

 private:
  std::string id_of(const std::vector<Delivery>& batch) const;
  void sign(HttpRequest& request, const std::string& id, WallTime time);

  WebhookSettings settings_;
  const BoxClock& clock_;
  /// What every request starts from.
  HttpRequest blank_;
  Courier courier_;
  Signer signer_;
  std::optional<Signer> retiring_signer_;
  Instant retiring_until_;
};

}  // namespace outboxd
