#include "sinks/webhook/courier.hpp"

#include "base/text.hpp"
#include "sinks/link_fields.hpp"

namespace outboxd {
namespace {

constexpr int unauthorized = 401;

Network::Cancel post(Network& network, HttpRequest request, std::size_t count, Courier::Judge judge, Sink::Done done) {
  auto hear = [count, judge = std::move(judge), done = std::move(done)](HttpReply reply) {
    Outcome outcome = judge(std::move(reply));
    // Each delivery gets a copy, so a long reply is cut here, with room left for masking a secret at the edge.
    const std::size_t bytes_max = count > 1 ? 8 * limits::excerpt_bytes_max : limits::reply_bytes_max;
    outcome.excerpt.resize(clip(outcome.excerpt, bytes_max).size());
    done(std::vector(count, outcome));
  };
  return send_http(network, std::move(request), std::move(hear));
}

}  // namespace

Courier::Courier(const SinkContext& context, Network& network)
    : network_(network), token_(access_token_of(context, network)) {}

Sink::Cancel Courier::send(HttpRequest request, std::size_t count, Judge judge, Sink::Done done) const {
  if (!token_) return post(network_, std::move(request), count, std::move(judge), std::move(done));
  auto with_token = [&network = network_, request = std::move(request), count, judge = std::move(judge)](
                        const std::string& token, Sink::Done heard) {
    HttpRequest copy = request;
    copy.headers.push_back("authorization: Bearer " + token);
    return post(network, std::move(copy), count, judge, std::move(heard));
  };
  return send_with_token(token_, {.start = std::move(with_token), .refusal_status = unauthorized, .count = count},
                         std::move(done));
}

Sink::Cancel reject_unsent(const std::exception& fault, std::size_t count, const Sink::Done& done) {
  const std::string error = std::string("Nothing was sent: ") + fault.what();
  done(std::vector(count, Outcome{.verdict = Verdict::rejected, .error = error, .whole_batch = true}));
  return [] {};
}

}  // namespace outboxd
