#pragma once

#include "model/mirror.hpp"
#include "sinks/rest/requests.hpp"
#include "sinks/webhook/courier.hpp"

namespace outboxd {

/// One request for each record. It cannot read what the other side has.
class RestSink : public Sink, public Mirror {
 public:
  explicit RestSink(const SinkContext& context);

  Cancel send(std::vector<Delivery> batch, Done done) override;
  /// Removes a record that was never there.
  Cancel test(std::shared_ptr<const Event> event, Done done) override;
  Mirror* mirror() override { return this; }

  bool can_list() const override { return false; }
  void list_versions(const Visit& /*visit*/) override {}
  bool is_suspect() override { return false; }
  void clear_suspicion() override {}

 private:
  virtual Cancel carry(HttpRequest request, Courier::Judge judge, Done done) = 0;

  /// Shared with the requests in flight.
  std::shared_ptr<const RestRequest> to_store_;
  std::shared_ptr<const RestRequest> to_remove_;
  Link link_;
  const BoxClock& clock_;
  Random& random_;
  std::string source_;
  std::string test_collection_;
};

std::shared_ptr<RestSink> make_rest_sink(const SinkContext& context, Network& network);

}  // namespace outboxd
