// Keys: bytes that sort as JSON values do. Indexes store them, so changing them needs a migration that rebuilds those.
//
// The order is missing, null, false, true, numbers, strings, lists, objects. Two values have one key exactly if they
// are equal: numbers by value, strings by content, lists and objects by their text. A time counts as the string that is
// its `sorting_text`. No key is the start of another, so keys can be joined. Past `limits::key_value_bytes_max`, a
// digest stands for the rest of a value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/query/field_path.hpp"

namespace outboxd {

std::string key_of(std::optional<JsonView> value);
/// Bytewise even for a time, as an id's is.
std::string key_of_string(std::string_view content);
/// The least id whose key is not below `edge`, or bytes just before it.
std::string id_at(std::string_view edge);

/// The key for the opposite direction.
std::string reversed(std::string key);
/// The least bytes that follow every key that starts with `prefix`.
std::string past_prefix(std::string prefix);

/// One step of a sort, or one column of an index: `total`, or `-total` for descending.
struct SortTerm {
  FieldPath field;
  bool descending = false;

  static SortTerm parse(std::string_view text);
  std::string text() const { return (descending ? "-" : "") + field.text(); }
  bool operator==(const SortTerm&) const = default;

  std::string key_in(const RecordView& record) const;
  void append_key(std::string& key, const RecordView& record) const;
};

using SortTerms = std::vector<SortTerm>;

/// Why these cannot be a sort or an index.
std::optional<std::string> flaw_in(const SortTerms& terms, std::size_t terms_max);
/// The terms and then the id, in the last one's direction, which makes the order total.
SortTerms with_id(SortTerms terms);
std::string joined_key(std::span<const SortTerm> terms, const RecordView& record);
/// As in `["till","-total"]`.
JsonText to_json(const SortTerms& terms);

/// One end of a range of keys in rising order. All that begin with `start` are inside it, or else none.
struct KeyEdge {
  std::string start;
  bool is_inside = true;
};

/// The keys from `from` up to, but not including, `below`.
struct KeySpan {
  std::string from;
  std::string below = "\xFF";

  /// In a column of that direction.
  static KeySpan between(const KeyEdge& low, const KeyEdge& high, bool descending);
};

/// The same keys, in spans that are in order and apart.
std::vector<KeySpan> joined(std::vector<KeySpan> spans);
/// The keys that are in both. Each is in order and apart, as the result is.
std::vector<KeySpan> common_to(const std::vector<KeySpan>& left, const std::vector<KeySpan>& right);

}  // namespace outboxd
