#include "files/type_hints.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "base/units.hpp"

namespace outboxd {
namespace {

constexpr std::size_t sample_bytes = 256 * kib;
constexpr std::size_t value_bytes_max = 64;
/// More whole digits than these make a barcode or an account's number.
constexpr std::size_t amount_digits_max = 11;

/// Postcodes, telephone numbers and other codes would lose something as numbers.
bool looks_like_amount(std::string_view text) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  if (text.starts_with('+') || (text.starts_with('0') && text.size() > 1 && is_digit(text[1]))) return false;
  if (text.size() > amount_digits_max && std::ranges::all_of(text, is_digit)) return false;
  return !read_number(text).is_empty();
}

}  // namespace

TypeHints::TypeHints(const ImportOptions& options) {
  for (const std::string& name : options.id_fields) settled_names_.insert(fold_name(name));
  for (const std::string& name : options.stored_fields.names()) {
    // A merge stores these as numbers by itself.
    if (options.stored_fields.type_at(name) == JsonType::number) settled_names_.insert(fold_name(name));
  }
  for (const ColumnTypes* types : {&options.types, &options.declared_types}) {
    for (const auto& [name, type] : *types) settled_names_.insert(fold_name(name));
  }
}

void TypeHints::add(JsonView record) {
  if (bytes_seen_ >= sample_bytes) return;
  bytes_seen_ += record.text().size();
  for (const auto& [key, value] : record.members()) {
    if (!value.is(JsonType::string) || trim(value.string()).empty()) continue;
    const auto [entry, is_new] = guesses_.try_emplace(key.string());
    Guess& guess = entry->second;
    if (value.text().size() > value_bytes_max || (is_new && settled_names_.contains(fold_name(entry->first)))) {
      guess = {false, false};
    }
    guess.may_be_number = guess.may_be_number && looks_like_amount(trim(value.string()));
    guess.may_be_date = guess.may_be_date && !read_date(value.string()).is_empty();
  }
}

std::map<std::string, std::string_view> TypeHints::found() const {
  std::map<std::string, std::string_view> types;
  for (const auto& [name, guess] : guesses_) {
    if (guess.may_be_date || guess.may_be_number) types.emplace(name, guess.may_be_date ? "date" : "number");
  }
  return types;
}

}  // namespace outboxd
