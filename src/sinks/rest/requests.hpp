#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sinks/webhook/body.hpp"
#include "sinks/webhook/success.hpp"
#include "sinks/webhook/target.hpp"

namespace outboxd {

/// One of the two requests of a `rest` mirror: the one that stores a record, or the one that removes it. Callable from
/// any thread.
class RestRequest {
 public:
  /// These throw `std::invalid_argument`, with a complaint about the body.
  static RestRequest to_store(JsonView settings);
  static RestRequest to_remove(JsonView settings);

  /// Fills in all but how the server is reached. Throws `RenderError`.
  void write(HttpRequest& request, const Event& event) const;
  Outcome judge(HttpReply reply) const;

 private:
  RestRequest(JsonView settings, const std::string& url, std::string method, JsonView body, bool removes);

  WebhookTarget target_;
  std::string method_;
  std::optional<WebhookBody> body_;
  std::vector<std::string> own_headers_;
  SuccessRule success_;
  bool removes_;
};

/// What templates see of a document: a `snapshot` event of the record, or a `deleted` one, as of `now`, with no data.
Event event_of(const Document& document, std::string_view source, WallTime now, std::uint64_t random);

}  // namespace outboxd
