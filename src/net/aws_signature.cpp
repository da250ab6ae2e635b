#include "net/aws_signature.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";

/// `20260131T235959Z`
std::string timestamp_of(WallTime time) {
  std::string text = format_time(time);
  text.resize(text.find('.'));
  std::erase_if(text, [](char each) { return each == '-' || each == ':'; });
  return text + 'Z';
}

std::string canonical_path(std::string_view path) {
  std::string encoded = percent_encode(path);
  replace_all(encoded, "%2F", "/");
  return encoded;
}

/// Sorted once encoded, and each parameter with its `=`.
std::string canonical_query(const std::map<std::string, std::string>& query) {
  std::map<std::string, std::string> encoded;
  for (const auto& [name, value] : query) encoded[percent_encode(name)] = percent_encode(value);
  std::string text;
  for (const auto& [name, value] : encoded) text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, value);
  return text;
}

std::string canonical_value(std::string_view value) {
  std::string text(trim(value));
  const auto repeats =
      std::unique(text.begin(), text.end(), [](char left, char right) { return left == ' ' && right == ' '; });
  text.erase(repeats, text.end());
  return text;
}

/// The secret, narrowed by each part of the scope in turn.
std::string signing_key(const std::string& secret_key, std::string_view scope) {
  std::string key = "AWS4" + secret_key;
  for (const auto part : split(scope, '/')) key = Hmac(key).sign({part});
  return key;
}

}  // namespace

SignedRequest sign_for_s3(const AwsCredentials& credentials, RequestToSign request) {
  const std::string timestamp = timestamp_of(request.time);
  request.headers["host"] = request.host;
  request.headers["x-amz-content-sha256"] = request.body_digest;
  request.headers["x-amz-date"] = timestamp;
  if (!credentials.session_token.empty()) request.headers["x-amz-security-token"] = credentials.session_token;

  const std::string path = canonical_path(request.path);
  const std::string query = canonical_query(request.query);
  SignedRequest result{query.empty() ? path : fmt::format("{}?{}", path, query)};
  std::string headers;
  std::vector<std::string_view> names;
  for (const auto& [name, given] : request.headers) {
    const std::string value = canonical_value(given);
    result.headers.push_back(fmt::format("{}: {}", name, value));
    headers += fmt::format("{}:{}\n", name, value);
    names.emplace_back(name);
  }
  const std::string signed_names = join(names, ";");
  const std::string canonical = join({request.method, path, query, headers, signed_names, request.body_digest}, "\n");

  const std::string scope = fmt::format("{}/{}/s3/aws4_request", timestamp.substr(0, 8), request.region);
  const std::string to_sign = join({algorithm, timestamp, scope, hex_encode(sha256({canonical}))}, "\n");
  const std::string signature = Hmac(signing_key(credentials.secret_key, scope)).sign({to_sign});
  result.headers.push_back(fmt::format("authorization: {} Credential={}/{}, SignedHeaders={}, Signature={}", algorithm,
                                       credentials.access_key, scope, signed_names, hex_encode(signature)));
  return result;
}

}  // namespace outboxd
