#include "net/url.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/text.hpp"
#include "net/egress.hpp"

namespace outboxd {
namespace {

std::string part_of(CURLU* url, CURLUPart which) {
  char* text = nullptr;
  curl_url_get(url, which, &text, 0);
  std::string part = text == nullptr ? "" : text;
  curl_free(text);
  return part;
}

}  // namespace

std::optional<Url> Url::parse(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  if (has_control_character(text) ||
      curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  Url result{.scheme = part_of(url.get(), CURLUPART_SCHEME),
             .host = part_of(url.get(), CURLUPART_HOST),
             .user = part_of(url.get(), CURLUPART_USER),
             .password = part_of(url.get(), CURLUPART_PASSWORD),
             .login_options = part_of(url.get(), CURLUPART_OPTIONS)};
  if (const auto port = parse_integer(part_of(url.get(), CURLUPART_PORT))) result.port = static_cast<int>(*port);
  // libcurl also takes one slash or three, where masking would not find the credentials.
  const auto rest = std::string_view(text).substr(result.scheme.size());
  if (!rest.starts_with("://") || rest.starts_with(":///")) return std::nullopt;
  return result;
}

std::optional<std::string> read_url(Fields& fields, std::string_view name,
                                    std::initializer_list<std::string_view> schemes) {
  auto text = fields.string(name);
  if (!text) return text;
  const auto url = Url::parse(*text);
  if (url && std::ranges::find(schemes, url->scheme) != schemes.end()) return text;
  throw fields.invalid(name, fmt::format("must be a valid URL that starts with {}://", join(schemes, ":// or ")));
}

bool is_loopback_host(std::string_view host) {
  const auto address = IpAddress::parse(host);
  return address ? address->is_loopback() : to_lower(host) == "localhost";
}

}  // namespace outboxd
