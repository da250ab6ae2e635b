#include "sources/webhook/providers.hpp"

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

void add_if_prefixed(SignatureClaim& claim, std::string_view prefix, std::string_view value) {
  if (value.starts_with(prefix)) claim.signatures.emplace_back(value.substr(prefix.size()));
}

// Svix, which the standard comes from, has the same under its own names.
SignatureClaim read_standard(const Request& request) {
  const auto either = [&](const char* standard, const char* svix) {
    auto value = request.header(standard);
    return value ? std::move(*value) : request.header(svix).value_or("");
  };
  const std::string time = either("webhook-timestamp", "svix-timestamp");
  SignatureClaim claim{.signed_at = parse_integer(time), .id = either("webhook-id", "svix-id")};
  if (!claim.signed_at || claim.id.empty()) return {};
  claim.preamble = claim.id + '.' + time + '.';
  const std::string signatures = either("webhook-signature", "svix-signature");
  for (const std::string_view each : split(signatures, ' ')) add_if_prefixed(claim, "v1,", each);
  return claim;
}

SignatureClaim read_stripe(const Request& request) {
  const std::string header = request.header("Stripe-Signature").value_or("");
  SignatureClaim claim;
  for (const std::string_view item : split(header, ',')) {
    const std::string_view pair = trim(item);
    add_if_prefixed(claim, "v1=", pair);
    if (!pair.starts_with("t=")) continue;
    claim.signed_at = parse_integer(pair.substr(2));
    claim.preamble = std::string(pair.substr(2)) + '.';
  }
  return claim.signed_at ? claim : SignatureClaim();
}

/// One that signs the body alone.
Provider plain(const std::string& header, std::string prefix, bool signs_in_hex, std::string id_header) {
  const auto read = [header, prefix = std::move(prefix), id_header = std::move(id_header)](const Request& request) {
    SignatureClaim claim;
    if (const auto value = request.header(header.c_str())) add_if_prefixed(claim, prefix, *value);
    if (!id_header.empty()) claim.id = request.header(id_header.c_str()).value_or("");
    return claim;
  };
  return {.needs = header, .read = read, .signs_in_hex = signs_in_hex};
}

}  // namespace

Provider Provider::of(JsonView settings) {
  const auto text = [&](std::string_view name) {
    return settings[name].is(JsonType::string) ? settings[name].string() : "";
  };
  const std::string name = text("verify");
  if (name == "standard") {
    return {
        .needs = "webhook-id, webhook-timestamp and webhook-signature", .read = read_standard, .has_encoded_key = true};
  }
  if (name == "stripe") {
    return {.needs = "Stripe-Signature", .read = read_stripe, .signs_in_hex = true, .has_id_in_body = true};
  }
  if (name == "github") {
    Provider github = plain("X-Hub-Signature-256", "sha256=", true, "X-GitHub-Delivery");
    github.may_send_form = true;
    return github;
  }
  if (name == "shopify") return plain("X-Shopify-Hmac-Sha256", "", false, "X-Shopify-Webhook-Id");
  return plain(text("header"), text("prefix"), text("encoding") == "hex", text("id_header"));
}

std::string Provider::key_of(std::string_view secret) const {
  constexpr std::string_view prefix = "whsec_";
  if (!has_encoded_key) return std::string(secret);
  return base64_decode(secret.starts_with(prefix) ? secret.substr(prefix.size()) : secret).value_or("");
}

}  // namespace outboxd
