#include "model/query/sort_key.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

enum Tag : char { missing = 0x10, null, no, yes, number, string, array, object };

/// UTF-8 has no byte 0xFF, so adding one to each frees zero to end the text.
void append_text(std::string& key, std::string_view text) {
  for (const char byte : text.substr(0, limits::key_value_bytes_max)) key += static_cast<char>(byte + 1);
  if (text.size() > limits::key_value_bytes_max) key += hex_encode(sha256({text}));
  key += '\0';
}

std::string text_key(Tag tag, std::string_view text) {
  std::string key(1, tag);
  append_text(key, text);
  return key;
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

std::string number_key(std::string_view text) {
  const NumberParts parts = split_json_number(text);
  std::string key{Tag::number, static_cast<char>(2 + parts.sign)};
  if (parts.sign == 0) return key;
  std::string magnitude;
  append_exponent(magnitude, parts.exponent);
  append_text(magnitude, parts.digits);
  return key + (parts.sign < 0 ? reversed(std::move(magnitude)) : magnitude);
}

}  // namespace

std::string key_of_string(std::string_view content) { return text_key(Tag::string, content); }

std::string key_of(std::optional<JsonView> value) {
  if (!value) return {Tag::missing};
  switch (value->type()) {
    case JsonType::null: return {Tag::null};
    case JsonType::boolean: return {value->is_true() ? Tag::yes : Tag::no};
    case JsonType::number: return number_key(value->text());
    case JsonType::string: return key_of_string(value->string());
    case JsonType::array: return text_key(Tag::array, value->text());
    case JsonType::object: break;
  }
  return text_key(Tag::object, value->text());
}

std::string reversed(std::string key) {
  for (char& byte : key) byte = static_cast<char>(~byte);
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
  std::string scratch;
  std::string key = key_of(field.value_in(record, scratch));
  return descending ? reversed(std::move(key)) : key;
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
  for (const SortTerm& term : terms) key += term.key_in(record);
  return key;
}

JsonText to_json(const SortTerms& terms) {
  JsonWriter out;
  out.begin_array();
  for (const SortTerm& term : terms) out.value(term.text());
  return out.end_array().take_json();
}

}  // namespace outboxd
