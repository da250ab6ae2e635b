#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/field.hpp"
#include "sinks/webhook/body.hpp"
#include "sinks/webhook/success.hpp"
#include "sinks/webhook/target.hpp"

namespace outboxd {

inline constexpr std::string_view gzip_header = "content-encoding: gzip";

struct WebhookSettings {
  WebhookTarget target;
  std::string secret;
  std::string method;
  /// Whole lines that we add to the destination's headers.
  std::vector<std::string> own_headers;
  WebhookBody body;
  bool compresses = false;
  std::size_t batch_size = 1;
  Duration batch_wait{};
  /// Shared with the requests in flight.
  std::shared_ptr<const SuccessRule> success;

  static FieldList declare();
  /// The rules that span fields, for `stored` ones that have each passed their own. Throws `given.invalid(…)`.
  static void check(JsonView settings, const Fields& given);
  /// Those among them about how requests to `url` are let in.
  static void check_logins(JsonView settings, const std::string& url, const Fields& given);
  /// An empty `content_type` has none sent.
  static std::vector<std::string> own_headers_of(JsonView settings, std::string_view content_type);
  /// `settings` has passed all checks.
  static WebhookSettings read(JsonView settings);
};

}  // namespace outboxd
