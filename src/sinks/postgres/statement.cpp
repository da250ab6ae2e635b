#include "sinks/postgres/statement.hpp"

#include <algorithm>
#include <array>

namespace outboxd::postgres {
namespace {

/// The number of dimensions, a flag for nulls, the type, the length and the first index.
constexpr std::size_t array_head_bytes = 5 * sizeof(std::uint32_t);
constexpr char jsonb_version = 1;
constexpr WallTime postgres_epoch = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);

template <typename Unsigned>
void append_big_endian(std::string& out, Unsigned number) {
  std::array<char, sizeof number> bytes{};
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte, number >>= 8) *byte = static_cast<char>(number & 0xFF);
  out.append(bytes.data(), bytes.size());
}

}  // namespace

// As text, since the server would take binary values for whatever type a column has been given.
void Load::add_row(std::initializer_list<std::string_view> cells) {
  constexpr std::string_view specials = "\\\t\n\r";
  constexpr std::string_view letters = "\\tnr";
  const auto is_special = [](char byte) { return byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r'; };
  for (const std::string_view cell : cells) {
    for (const auto* from = cell.begin();;) {
      const auto* special = std::find_if(from, cell.end(), is_special);
      rows.append(from, special);
      if (special == cell.end()) break;
      rows += {'\\', letters[specials.find(*special)]};
      from = special + 1;
    }
    rows += '\t';
  }
  rows.back() = '\n';
}

std::string int8_parameter(std::int64_t number) {
  std::string bytes;
  append_big_endian(bytes, static_cast<std::uint64_t>(number));
  return bytes;
}

ArrayParameter::ArrayParameter(Type type) : type_(type), bytes_(array_head_bytes, '\0') {}

void ArrayParameter::add(std::string_view text) {
  const bool is_jsonb = type_ == Type::jsonb;
  append_big_endian(bytes_, static_cast<std::uint32_t>(text.size() + (is_jsonb ? 1 : 0)));
  if (is_jsonb) bytes_ += jsonb_version;
  bytes_ += text;
  ++count_;
}

void ArrayParameter::add(std::int64_t number) { add(int8_parameter(number)); }

void ArrayParameter::add(WallTime time) { add(std::chrono::microseconds(time - postgres_epoch).count()); }

std::string ArrayParameter::take() {
  std::string head;
  for (const std::uint32_t word : {1U, 0U, static_cast<std::uint32_t>(type_), count_, 1U})
    append_big_endian(head, word);
  return std::move(bytes_.replace(0, head.size(), head));
}

}  // namespace outboxd::postgres
