#include "delivery/lane/configured_sink.hpp"

#include "base/text.hpp"
#include "model/limits.hpp"
#include "model/secrets.hpp"

namespace outboxd {
namespace {

constexpr std::size_t character_bytes_max = 4;

/// Every kind's library quotes OpenSSL, which takes a plain answer for a record of some unknown version or length.
std::string with_tls_explained(std::string error) {
  for (const char* sign : {"wrong version number", "packet length too long"}) {
    if (error.find(sign) == std::string::npos) continue;
    return "This port does not speak TLS. Use the server's TLS port, or an address without TLS: " + error;
  }
  return error;
}

}  // namespace

ConfiguredSink::ConfiguredSink(const SinkContext& context)
    : destination(context.destination),
      sink(destination.kind->make_sink(context)),
      shape(sink->shape()),
      secrets_(secret_values(destination.traits(), destination.fields.view())) {
  if (destination.retiring) secrets_.push_back(destination.retiring->secret);
}

std::string ConfiguredSink::fit_to_keep(std::string words, std::size_t bytes_max) const {
  if (words.empty()) return words;
  for (const std::string& secret : secrets_) replace_all(words, secret, secret_mask);
  // Through JSON and back, which mends invalid UTF-8.
  return JsonWriter().value(clip(words, bytes_max)).take_json().view().string();
}

void ConfiguredSink::make_fit_to_keep(Outcome& outcome) const {
  outcome.error = fit_to_keep(with_tls_explained(std::move(outcome.error)));
  // One character more than is shown, which tells a reply that was cut from one that just fits.
  outcome.excerpt = fit_to_keep(std::move(outcome.excerpt), limits::excerpt_bytes_max + character_bytes_max);
}

std::size_t ConfiguredSink::requests_max() const {
  const auto wanted = static_cast<std::size_t>(destination.concurrency);
  return std::min(wanted, shape.requests_max.value_or(wanted));
}

Outcome ConfiguredSink::timed_out() const {
  return {.verdict = Verdict::unavailable,
          .error = "Timed out after " + format_duration(destination.timeout),
          .whole_batch = true,
          .is_own_error = true};
}

}  // namespace outboxd
