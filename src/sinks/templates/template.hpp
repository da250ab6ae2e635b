#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "model/event.hpp"
#include "model/limits.hpp"

// This folder fills text from events, for every sink. A template's own text goes out as it was written. Each value
// goes through the *escape* of the place where it lands, so no value can change the shape of what surrounds it.
namespace outboxd {

/// This event cannot be put into this template, now or later. The message says why, and stands alone.
class RenderError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The tag that a value stands in for.
struct Tag {
  std::string_view name;
  /// It was written `{{{name}}}` or `{{&name}}`.
  bool raw = false;
};

/// Makes a value fit for its place, or throws `RenderError`. `escapes.hpp` has one for each place.
using Escape = std::string (*)(std::string_view value, Tag tag);

/// A Mustache template over an event, with no partials or lambdas. `{{'{{'}}` and `{{'{'}}` give the braces between
/// their quotes. Callable from any thread.
class Template {
 public:
  struct Node {
    enum class Type { text, newline, silent, value, raw_value, section, inverted_section };

    Type type;
    /// The text, or the tag's name.
    std::string text;
    std::vector<Node> children;
  };

  /// Only an event's names are known beforehand, so that a slip in one can be refused.
  enum class Over { event, any_object };

  /// Throws `std::invalid_argument`, with a complaint that reads on from the field's name.
  explicit Template(std::string_view source, Over over = Over::event);

  const std::vector<Node>& nodes() const { return nodes_; }
  /// It has no tags, so every event gives the same.
  bool is_fixed() const;
  /// Its own text, with `x` for each value and each section once: to judge its shape before there is an event.
  std::string outline() const;

  /// Numbers keep their digits, objects and lists are written as JSON, and what is null or missing is empty.
  /// Throws `RenderError` where the result would be too large or take too long.
  std::string render(EventScope event, Escape escape, std::size_t bytes_max = limits::mail_part_bytes_max) const;

 private:
  std::vector<Node> nodes_;
};

}  // namespace outboxd
