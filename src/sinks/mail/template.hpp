#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace outboxd {

/// A Mustache template over an event, with no partials or lambdas. Callable from any thread.
class MailTemplate {
 public:
  /// What a substituted value goes through. `raw` says that the tag was `{{{name}}}` or `{{&name}}`.
  using Escape = std::string (*)(std::string value, bool raw);

  struct Node {
    enum class Type { text, newline, silent, value, raw_value, section, inverted_section };

    Type type;
    /// The text, or the tag's name.
    std::string text;
    std::vector<Node> children;
  };

  /// Throws `std::invalid_argument`, with a complaint that reads on from the field's name.
  explicit MailTemplate(std::string source);

  const std::string& source() const { return source_; }

  /// Numbers keep their digits, objects and lists are written as JSON, and what is null or missing is empty.
  /// Throws `std::length_error` where the result would be too large or take too long.
  std::string render(JsonView event, Escape escape) const;

 private:
  std::string source_;
  std::vector<Node> nodes_;
};

std::string as_plain_text(std::string value, bool raw);
std::string as_html(std::string value, bool raw);

}  // namespace outboxd
