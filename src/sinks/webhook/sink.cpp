#include "sinks/webhook/sink.hpp"

#include "base/text.hpp"
#include "model/destination.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/webhook/gzip.hpp"

namespace outboxd {
namespace {

constexpr std::size_t usual_headers = 8;
constexpr int unsupported_media_type = 415;

Courier::Judge judge_of(std::shared_ptr<const SuccessRule> success, bool is_compressed, SigningTime signed_at) {
  return [success = std::move(success), is_compressed, signed_at](HttpReply reply) {
    const auto date = reply.date;
    Outcome outcome = success->judge(std::move(reply));
    if (is_compressed && outcome.verdict == Verdict::rejected && outcome.status == unsupported_media_type) {
      outcome.verdict = Verdict::unavailable;
      outcome.error += ": the receiver may not take gzip. Check compression";
    }
    signed_at.excuse(outcome, date);
    return outcome;
  };
}

}  // namespace

WebhookSink::WebhookSink(WebhookSettings settings, const SinkContext& context, Network& network)
    : settings_(std::move(settings)),
      clock_(context.clock),
      blank_{.link = link_of(context),
             .method = settings_.method,
             .headers = settings_.own_headers,
             .reply_bytes_max = settings_.success->reply_bytes_max()},
      courier_(context, network),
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
          .outlasts_timeout = courier_.outlasts_timeout()};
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
    return reject_unsent(fault, batch.size(), done);
  }
  request.body = settings_.batch_size > 1 ? settings_.body.of_batch(batch) : settings_.body.of_event(first);
  const SigningTime signed_at = SigningTime::now(clock_);
  sign(request, id_of(batch), signed_at.time);
  if (settings_.compresses) request.body = gzip(request.body);
  if (batch.size() == 1 && !first.traceparent.empty()) request.headers.push_back("traceparent: " + first.traceparent);
  return courier_.send(std::move(request), batch.size(), judge_of(settings_.success, settings_.compresses, signed_at),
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
