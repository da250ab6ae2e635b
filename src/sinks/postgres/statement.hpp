#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace outboxd::postgres {

/// The numbers by which PostgreSQL knows its types.
enum class Type : std::uint32_t { int8 = 20, text = 25, timestamptz = 1184, jsonb = 3802 };

/// SQL, and the values of its `$1`, `$2` and so on. These travel beside it in binary, so nothing needs an escape.
struct Statement {
  /// Casts each parameter to its type.
  std::string sql;
  /// A `text` is its bytes.
  std::vector<std::string> parameters;
  /// The one that it is about, if any, for an error to name.
  std::string table;
  /// A record may be to blame if it fails.
  bool handles_records = false;
};

/// A `COPY … FROM STDIN`, and the rows that it reads.
struct Load {
  std::string sql;
  std::string rows;

  void add_row(std::initializer_list<std::string_view> cells);
};

std::string int8_parameter(std::int64_t number);

/// A parameter that is an array of one type.
class ArrayParameter {
 public:
  explicit ArrayParameter(Type type);

  /// For `text` and `jsonb`.
  void add(std::string_view text);
  void add(std::int64_t number);
  void add(WallTime time);

  std::string take();

 private:
  Type type_;
  std::uint32_t count_ = 0;
  std::string bytes_;
};

}  // namespace outboxd::postgres
