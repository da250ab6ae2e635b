#include "sinks/webhook/sink.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/destination.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/webhook/gzip.hpp"

namespace outboxd {
namespace {

constexpr std::size_t usual_headers = 8;
constexpr int unauthorized = 401;
constexpr int unsupported_media_type = 415;

Network::Cancel post(Network& network, HttpRequest request, std::shared_ptr<const SuccessRule> success,
                     std::size_t count, SigningTime signed_at, Sink::Done done) {
  const bool is_compressed = std::ranges::count(request.headers, gzip_header) > 0;
  auto hear = [success = std::move(success), count, is_compressed, signed_at, done = std::move(done)](HttpReply reply) {
    const auto date = reply.date;
    Outcome outcome = success->judge(std::move(reply));
    if (is_compressed && outcome.verdict == Verdict::rejected && outcome.status == unsupported_media_type) {
      outcome.verdict = Verdict::unavailable;
      outcome.error += ": the receiver may not take gzip. Check compression";
    }
    signed_at.excuse(outcome, date);
    // Each delivery gets a copy, so a long reply is cut here, with room left for masking a secret at the edge.
    const std::size_t bytes_max = count > 1 ? 8 * limits::excerpt_bytes_max : limits::reply_bytes_max;
    outcome.excerpt.resize(clip(outcome.excerpt, bytes_max).size());
    done(std::vector(count, outcome));
  };
  return send_http(network, std::move(request), std::move(hear));
}

}  // namespace

WebhookSink::WebhookSink(WebhookSettings settings, const SinkContext& context, Network& network)
    : settings_(std::move(settings)),
      clock_(context.clock),
      network_(network),
      blank_{.link = link_of(context),
             .method = settings_.method,
             .headers = settings_.own_headers,
             .reply_bytes_max = settings_.success->reply_bytes_max()},
      token_(access_token_of(context, network)),
      signer_(Signer::from_secret(settings_.secret).value()) {
  if (const auto& retiring = context.destination.retiring) {
    retiring_signer_ = Signer::from_secret(retiring->secret);
    retiring_until_ = retiring->until;
  }
}

SinkShape WebhookSink::shape() const {
  return {.batch_size = settings_.batch_size,
          .batch_wait = settings_.batch_wait,
          .batches_are_atomic = true,
          .outlasts_timeout = token_ != nullptr};
}

std::string WebhookSink::batch_key(const Delivery& delivery) const {
  if (settings_.target.is_fixed()) return {};
  try {
    HttpRequest request;
    settings_.target.aim(request, delivery.event->scope());
    for (const std::string& line : request.headers) request.link.url.append("\n").append(line);
    return std::move(request.link.url);
  } catch (const RenderError&) {
    // It goes alone, to be rejected.
    return std::string(delivery.event->id());
  }
}

Sink::Cancel WebhookSink::send(std::vector<Delivery> batch, Done done) {
  const Event& first = *batch.front().event;
  HttpRequest request;
  request.headers.reserve(usual_headers);
  // Assigning keeps that room.
  request = blank_;
  try {
    settings_.target.aim(request, first.json());
  } catch (const RenderError& fault) {
    const std::string error = std::string("Nothing was sent: ") + fault.what();
    done(std::vector(batch.size(), Outcome{.verdict = Verdict::rejected, .error = error, .whole_batch = true}));
    return [] {};
  }
  request.body = settings_.batch_size > 1 ? settings_.body.of_batch(batch) : settings_.body.of_event(first);
  const SigningTime signed_at = SigningTime::now(clock_);
  sign(request, id_of(batch), signed_at.time);
  if (settings_.compresses) request.body = gzip(request.body);
  if (batch.size() == 1 && !first.traceparent.empty()) request.headers.push_back("traceparent: " + first.traceparent);
  return start(std::move(request), batch.size(), signed_at, std::move(done));
}

Sink::Cancel WebhookSink::start(HttpRequest request, std::size_t count, SigningTime signed_at, Done done) const {
  if (!token_) return post(network_, std::move(request), settings_.success, count, signed_at, std::move(done));
  auto with_token = [&network = network_, request = std::move(request), success = settings_.success, count, signed_at](
                        const std::string& token, Done heard) {
    HttpRequest copy = request;
    copy.headers.push_back("authorization: Bearer " + token);
    return post(network, std::move(copy), success, count, signed_at, std::move(heard));
  };
  return send_with_token(token_, {.start = std::move(with_token), .refusal_status = unauthorized, .count = count},
                         std::move(done));
}

std::string WebhookSink::id_of(const std::vector<Delivery>& batch) const {
  if (settings_.batch_size == 1) return std::string(batch.front().event->id());
  // The same events make the same id and body on every retry; any other mix makes another.
  std::string ids;
  for (const Delivery& delivery : batch) ids += delivery.event->id();
  return "bat_" + hex_encode(sha256({ids}).substr(0, 16));
}

void WebhookSink::sign(HttpRequest& request, const std::string& id, WallTime time) {
  const std::string timestamp = std::to_string(millis(time) / 1000);
  std::string signatures = signer_.sign(id, timestamp, request.body);
  if (retiring_signer_ && clock_.now() < retiring_until_) {
    signatures += ' ' + retiring_signer_->sign(id, timestamp, request.body);
  }
  request.headers.push_back("webhook-id: " + id);
  request.headers.push_back("webhook-timestamp: " + timestamp);
  request.headers.push_back("webhook-signature: " + signatures);
}

}  // namespace outboxd
