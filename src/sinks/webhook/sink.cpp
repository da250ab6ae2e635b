#include "sinks/webhook/sink.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "domain/destination.hpp"

namespace outboxd {
namespace {

std::vector<std::string> header_lines(const WebhookSettings& settings) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : settings.headers) {
    // To libcurl, "Name:" removes a header and "Name;" sends an empty one.
    lines.push_back(trim(value).empty() ? name + ';' : (name + ": ").append(value));
  }
  const auto unless_given = [&](const std::string& name, const std::string& value) {
    if (std::ranges::none_of(settings.headers, [&](const auto& header) { return to_lower(header.first) == name; })) {
      lines.push_back(name + ": " + value);
    }
  };
  unless_given("content-type", "application/json");
  unless_given("user-agent", "outboxd");
  return lines;
}

}  // namespace

WebhookSink::WebhookSink(WebhookSettings settings, const SinkContext& context, Network& network)
    : settings_(std::move(settings)),
      clock_(context.clock),
      network_(network),
      blank_{.link = {settings_.url, context.destination.timeout, settings_.ca_file.value_or(""),
                      settings_.proxy.value_or("")},
             .method = settings_.method,
             .headers = header_lines(settings_)},
      signer_(Signer::from_secret(settings_.secret).value()) {
  if (const auto& retiring = context.destination.retiring) {
    retiring_signer_ = Signer::from_secret(retiring->secret);
    retiring_until_ = retiring->until;
  }
}

SinkShape WebhookSink::shape() const {
  return {.batch_size = static_cast<std::size_t>(settings_.batch_size), .batches_are_atomic = true};
}

Sink::Cancel WebhookSink::send(std::vector<Delivery> batch, Done done) {
  HttpRequest request = blank_;
  request.body = body_of(batch);
  sign(request, id_of(batch));
  const std::string& traceparent = batch.front().event->traceparent;
  if (batch.size() == 1 && !traceparent.empty()) request.headers.push_back("traceparent: " + traceparent);

  return send_http(network_, std::move(request), [count = batch.size(), done = std::move(done)](HttpReply reply) {
    // Each delivery gets a copy, so a long reply is cut here, with room left for masking a secret at the edge.
    if (count > 1) reply.body.resize(clip(reply.body, 8 * limits::excerpt_bytes_max).size());
    done(std::vector(count, outcome_of(std::move(reply))));
  });
}

std::string WebhookSink::body_of(const std::vector<Delivery>& batch) const {
  const bool batched = settings_.batch_size > 1;
  JsonWriter out;
  if (batched) {
    out.begin_object().field("type", "outboxd.batch").field("timestamp", batch.back().event->timestamp());
    out.key("data").begin_array();
  }
  for (const Delivery& delivery : batch) {
    if (settings_.body) {
      settings_.body->render(out, delivery.event->json());
    } else {
      out.value(delivery.event->json());
    }
  }
  if (batched) out.end_array().end_object();
  return out.take();
}

std::string WebhookSink::id_of(const std::vector<Delivery>& batch) const {
  if (settings_.batch_size == 1) return std::string(batch.front().event->id());
  // The same events make the same id and body on every retry; any other mix makes another.
  std::string ids;
  for (const Delivery& delivery : batch) ids += delivery.event->id();
  return "bat_" + hex_encode(sha256({ids}).substr(0, 16));
}

void WebhookSink::sign(HttpRequest& request, const std::string& id) {
  const std::string timestamp = std::to_string(millis(clock_.wall()) / 1000);
  std::string signatures = signer_.sign(id, timestamp, request.body);
  if (retiring_signer_ && clock_.now() < retiring_until_) {
    signatures += ' ' + retiring_signer_->sign(id, timestamp, request.body);
  }
  request.headers.push_back("webhook-id: " + id);
  request.headers.push_back("webhook-timestamp: " + timestamp);
  request.headers.push_back("webhook-signature: " + signatures);
}

}  // namespace outboxd
