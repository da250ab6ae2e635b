#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/sink.hpp"
#include "sinks/templates/json_template.hpp"

namespace outboxd {

/// Writes the bodies of a webhook's requests. Callable from any thread.
class WebhookBody {
 public:
  /// `format` is `json`, `form` or `text`, and `source` the template or null. `given_type` is the content type that
  /// the destination's headers set, or empty. Throws `std::invalid_argument`, with a complaint about `source`.
  WebhookBody(std::string_view format, JsonView source, std::string_view given_type);

  /// For a destination that sets none.
  std::string_view content_type() const;

  /// These throw `RenderError`.
  std::string of_event(const Event& event) const;
  /// Only for `json`.
  std::string of_batch(const std::vector<Delivery>& batch) const;

 private:
  enum class Format { json, form, text };

  void write_json(JsonWriter& out, const Event& event) const;

  Format format_ = Format::json;
  /// At most one of the two. With neither, the event stands in for `json_`.
  std::optional<JsonTemplate> json_;
  std::optional<Template> text_;
  Escape escape_ = nullptr;
};

}  // namespace outboxd
