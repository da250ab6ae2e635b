#include "model/query/sort_key.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "json/content.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"
#include "model/query/written_time.hpp"

namespace outboxd {
namespace {

struct Tag {
  static constexpr char missing = 0x10;
  static constexpr char null = 0x11;
  static constexpr char no = 0x12;
  static constexpr char yes = 0x13;
  static constexpr char number = 0x14;
  static constexpr char string = 0x15;
  static constexpr char array = 0x16;
  static constexpr char object = 0x17;
};

void reverse_from(std::string& key, std::size_t start) {
  for (char& byte : std::span(key).subspan(start)) byte = static_cast<char>(~byte);
}

/// UTF-8 has no byte 0xFF, so adding one to each frees zero to end the text.
void append_text(std::string& key, std::string_view text) {
  const std::size_t start = key.size();
  key += text.substr(0, limits::key_value_bytes_max);
  for (char& byte : std::span(key).subspan(start)) byte = static_cast<char>(byte + 1);
  if (text.size() > limits::key_value_bytes_max) key += hex_encode(sha256({text}));
  key += '\0';
}

void append_exponent(std::string& key, std::int64_t exponent) {
  constexpr std::int64_t one_byte_max = 100;
  if (std::abs(exponent) <= one_byte_max) {
    key += static_cast<char>(0x80 + exponent);
    return;
  }
  key += exponent < 0 ? '\x01' : '\xFE';
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(static_cast<std::uint64_t>(exponent) >> shift);
}

void append_number(std::string& key, std::string_view text) {
  const NumberParts parts = split_json_number(text);
  key += static_cast<char>(2 + parts.sign);
  if (parts.sign == 0) return;
  const std::size_t magnitude = key.size();
  append_exponent(key, parts.exponent);
  append_text(key, parts.digits);
  if (parts.sign < 0) reverse_from(key, magnitude);
}

void append_string(std::string& key, JsonView value) {
  std::string scratch;
  const std::string_view content = content_of(value, scratch);
  const auto time = WrittenTime::read(content);
  time ? append_text(key, time->sorting_text()) : append_text(key, content);
}

void append_value(std::string& key, std::optional<JsonView> value) {
  if (!value) return key.push_back(Tag::missing);
  switch (value->type()) {
    case JsonType::null: return key.push_back(Tag::null);
    case JsonType::boolean: return key.push_back(value->is_true() ? Tag::yes : Tag::no);
    case JsonType::number: return append_number(key += Tag::number, value->text());
    case JsonType::string: return append_string(key += Tag::string, *value);
    case JsonType::array: return append_text(key += Tag::array, value->text());
    case JsonType::object: return append_text(key += Tag::object, value->text());
  }
}

}  // namespace

std::string key_of_string(std::string_view content) {
  std::string key(1, Tag::string);
  append_text(key, content);
  return key;
}

std::string key_of(std::optional<JsonView> value) {
  std::string key;
  append_value(key, value);
  return key;
}

std::string id_at(std::string_view edge) {
  if (!edge.starts_with(Tag::string)) return edge < key_of_string("") ? KeySpan().from : KeySpan().below;
  std::string id(edge.substr(1, edge.find('\0') - 1));
  for (char& byte : id) byte = static_cast<char>(byte - 1);
  return id;
}

std::string reversed(std::string key) {
  reverse_from(key, 0);
  return key;
}

std::string past_prefix(std::string prefix) {
  prefix.erase(prefix.find_last_not_of('\xFF') + 1);
  if (prefix.empty()) return KeySpan().below;
  prefix.back() = static_cast<char>(prefix.back() + 1);
  return prefix;
}

SortTerm SortTerm::parse(std::string_view text) {
  const bool descending = text.starts_with('-');
  return {FieldPath::in_record(text.substr(descending ? 1 : 0)), descending};
}

std::string SortTerm::key_in(const RecordView& record) const {
  std::string key;
  append_key(key, record);
  return key;
}

void SortTerm::append_key(std::string& key, const RecordView& record) const {
  const std::size_t start = key.size();
  if (field.is_id()) {
    append_text(key += Tag::string, record.id);
  } else if (field.is_time()) {
    append_text(key += Tag::string, format_time(field.time_in(record)));
  } else {
    std::string scratch;
    append_value(key, field.value_in(record, scratch));
  }
  if (descending) reverse_from(key, start);
}

std::optional<std::string> flaw_in(const SortTerms& terms, std::size_t terms_max) {
  if (terms.empty() || terms.size() > terms_max) return fmt::format("must name 1 to {} fields", terms_max);
  for (const SortTerm& term : terms) {
    if (auto flaw = term.field.flaw_as_single()) return flaw;
    if (std::ranges::count(terms, term.field, &SortTerm::field) > 1) {
      return fmt::format("names {} twice", quote(term.field.text()));
    }
  }
  return std::nullopt;
}

SortTerms with_id(SortTerms terms) {
  terms.push_back({FieldPath::id(), !terms.empty() && terms.back().descending});
  return terms;
}

std::string joined_key(std::span<const SortTerm> terms, const RecordView& record) {
  std::string key;
  for (const SortTerm& term : terms) term.append_key(key, record);
  return key;
}

JsonText to_json(const SortTerms& terms) {
  JsonWriter out;
  out.begin_array();
  for (const SortTerm& term : terms) out.value(term.text());
  return out.end_array().take_json();
}

KeySpan KeySpan::between(const KeyEdge& low, const KeyEdge& high, bool descending) {
  if (descending) return between({reversed(high.start), high.is_inside}, {reversed(low.start), low.is_inside}, false);
  return {low.is_inside ? low.start : past_prefix(low.start), high.is_inside ? past_prefix(high.start) : high.start};
}

std::vector<KeySpan> joined(std::vector<KeySpan> spans) {
  std::ranges::sort(spans, {}, &KeySpan::from);
  std::vector<KeySpan> apart;
  for (KeySpan& span : spans) {
    if (span.from >= span.below) continue;
    if (apart.empty() || apart.back().below < span.from) {
      apart.push_back(std::move(span));
    } else {
      apart.back().below = std::max(apart.back().below, span.below);
    }
  }
  return apart;
}

std::vector<KeySpan> common_to(const std::vector<KeySpan>& left, const std::vector<KeySpan>& right) {
  std::vector<KeySpan> common;
  for (auto one = left.begin(), other = right.begin(); one != left.end() && other != right.end();) {
    KeySpan span{std::max(one->from, other->from), std::min(one->below, other->below)};
    if (span.from < span.below) common.push_back(std::move(span));
    ++(one->below < other->below ? one : other);
  }
  return common;
}

}  // namespace outboxd
