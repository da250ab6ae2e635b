// SQL values as compact bytes, for the change log and the replica. The form is stored, so it must never change: a
// number is a varint, and a value is a byte for its type followed by a zigzag number, eight bytes, or a length and that
// many bytes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

struct sqlite3_stmt;
struct sqlite3_value;

namespace outboxd {

void pack_number(std::string& out, std::uint64_t number);
void pack_bytes(std::string& out, std::string_view bytes);
void pack_integer_value(std::string& out, std::int64_t integer);
void pack_value(std::string& out, sqlite3_value* value);

/// Reads what those wrote. Each call throws a `Problem` if the bytes are something else.
class Unpacker {
 public:
  explicit Unpacker(std::string_view packed) : rest_(packed) {}

  bool is_done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::uint64_t number();
  std::string_view bytes();
  /// Binds the next values to the statement's parameters, one each. The packed bytes must outlive its run.
  void bind_values(sqlite3_stmt* statement);

 private:
  std::string_view take(std::uint64_t count);

  std::string_view rest_;
};

}  // namespace outboxd
