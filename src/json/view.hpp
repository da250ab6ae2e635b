#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace outboxd {

struct JsonMember;

enum class JsonType { null, boolean, number, string, array, object };

/// One value inside a `JsonText`, which must outlive it. Nothing is converted unless asked for, so numbers keep
/// their digits and keys their order.
class JsonView {
 public:
  /// `text` is valid JSON with no white space between tokens.
  static constexpr JsonView trusted(std::string_view text) { return JsonView(text); }

  std::string_view text() const { return text_; }
  JsonType type() const;
  bool is(JsonType wanted) const { return type() == wanted; }

  /// Empty unless this is an object.
  std::vector<JsonMember> members() const;
  /// Empty unless this is an array.
  std::vector<JsonView> elements() const;
  std::optional<JsonView> find(std::string_view key) const;
  /// Follows a dotted path such as `lines.0.sku`.
  std::optional<JsonView> at_path(std::string_view path) const;
  /// The member, or JSON null where there is none.
  JsonView operator[](std::string_view key) const { return find(key).value_or(JsonView("null")); }

  /// A string's content, or the JSON text of anything else.
  std::string string() const;
  /// Empty unless this is a whole number written in plain digits.
  std::optional<std::int64_t> integer() const;
  bool is_true() const { return text_ == "true"; }

 private:
  constexpr explicit JsonView(std::string_view text) : text_(text) {}

  std::string_view text_;
};

struct JsonMember {
  JsonView key;
  JsonView value;
};

/// Valid JSON, exactly as it was written but for white space between tokens.
class JsonText {
 public:
  static constexpr int depth_max = 64;

  JsonText() = default;
  explicit JsonText(JsonView value) : text_(value.text()) {}

  /// Throws a `Problem` for bad syntax, invalid UTF-8, lone surrogates, duplicate keys, numbers beyond a double's
  /// range and nesting past `levels_max`.
  static JsonText parse(std::string_view text, int levels_max = depth_max);
  /// For text that a `JsonText` or a `JsonWriter` gave earlier.
  static JsonText trusted(std::string text);

  const std::string& text() const { return text_; }
  JsonView view() const { return JsonView::trusted(text_); }
  bool operator==(const JsonText&) const = default;

 private:
  std::string text_ = "null";
};

/// Appends `text` as a JSON string. Invalid UTF-8 becomes U+FFFD.
void append_json_string(std::string& out, std::string_view text);

/// The content of a valid JSON string, given with its quotes.
std::string decode_json_string(std::string_view quoted);

/// RFC 7396. What the patch leaves alone keeps its place and its spelling.
JsonText merge_patch(JsonView target, JsonView patch);

/// `sign * 0.digits * 10^exponent`, with no zero at either end of the digits.
struct NumberParts {
  int sign = 0;
  std::int64_t exponent = 0;
  std::string digits;
};

NumberParts split_json_number(std::string_view number);

/// Compares two JSON numbers exactly: negative, zero or positive.
int compare_json_numbers(std::string_view left, std::string_view right);

}  // namespace outboxd
