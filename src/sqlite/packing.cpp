#include "sqlite/packing.hpp"

#include <sqlite3.h>

#include <cstring>

#include "base/problem.hpp"

namespace outboxd {
namespace {

[[noreturn]] void refuse() { throw Problem(code::storage_error, "Its rows are malformed"); }

}  // namespace

void pack_number(std::string& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void pack_bytes(std::string& out, std::string_view bytes) {
  pack_number(out, bytes.size());
  out += bytes;
}

void pack_integer_value(std::string& out, std::int64_t integer) {
  out += static_cast<char>(SQLITE_INTEGER);
  pack_number(out, (static_cast<std::uint64_t>(integer) << 1) ^ static_cast<std::uint64_t>(integer >> 63));
}

void pack_value(std::string& out, sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_INTEGER) return pack_integer_value(out, sqlite3_value_int64(value));
  out += static_cast<char>(type);
  if (type == SQLITE_FLOAT) {
    const double real = sqlite3_value_double(value);
    out.append(reinterpret_cast<const char*>(&real), sizeof real);
  } else if (type != SQLITE_NULL) {
    const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
    pack_bytes(out, {bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))});
  }
}

std::string_view Unpacker::take(std::uint64_t count) {
  if (count > rest_.size()) refuse();
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint64_t Unpacker::number() {
  std::uint64_t result = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(take(1).front());
    result |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return result;
  }
  refuse();
}

std::string_view Unpacker::bytes() { return take(number()); }

void Unpacker::bind_values(sqlite3_stmt* statement) {
  const int count = sqlite3_bind_parameter_count(statement);
  for (int index = 1; index <= count; ++index) {
    const std::uint64_t type = number();
    if (type == SQLITE_INTEGER) {
      const std::uint64_t zigzag = number();
      sqlite3_bind_int64(statement, index, static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1))));
    } else if (type == SQLITE_FLOAT) {
      double real = 0;
      std::memcpy(&real, take(sizeof real).data(), sizeof real);
      sqlite3_bind_double(statement, index, real);
    } else if (type == SQLITE_TEXT) {
      const std::string_view text = bytes();
      sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
    } else if (type == SQLITE_BLOB) {
      const std::string_view blob = bytes();
      sqlite3_bind_blob64(statement, index, blob.data(), blob.size(), SQLITE_STATIC);
    } else if (type == SQLITE_NULL) {
      sqlite3_bind_null(statement, index);
    } else {
      refuse();
    }
  }
}

}  // namespace outboxd
