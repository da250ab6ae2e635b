#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/time.hpp"

struct sqlite3;
struct sqlite3_stmt;
struct sqlite3_value;

namespace outboxd {

/// Bytes to bind as a BLOB.
struct Blob {
  std::string_view bytes;
};

/// A column of any type, for code that copies rows of any table.
struct SqlValue {
  enum class Type { null, integer, real, text, blob };

  static SqlValue of(sqlite3_value* value);

  Type type = Type::null;
  /// An integer, or the bits of a real.
  std::int64_t number = 0;
  std::string bytes;
};

using SqlRow = std::vector<SqlValue>;

class Database;

/// A running statement. It holds a read transaction open, so never keep one across a network write.
/// Bound text is not copied: it must outlive the rows.
class Rows {
 public:
  Rows(Database& database, sqlite3_stmt* statement) : database_(&database), statement_(statement) {}
  Rows(Rows&& other) noexcept : database_(other.database_), statement_(std::exchange(other.statement_, nullptr)) {}
  ~Rows();

  /// Moves to the next row; false at the end.
  bool next();

  /// Also true of a column past the last.
  bool is_null(int column) const;
  std::int64_t integer(int column) const;
  /// Text or a BLOB, valid until the next row.
  std::string_view text(int column) const;
  std::string string(int column) const { return std::string(text(column)); }
  Instant instant(int column) const { return Instant(Duration(integer(column))); }
  WallTime wall_time(int column) const { return WallTime(Duration(integer(column))); }
  int columns() const;
  SqlRow row() const;
  sqlite3_stmt* handle() const { return statement_; }

 private:
  friend class Database;

  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  void bind(int index, std::nullopt_t none);
  /// Binds as many parameters as the row has columns.
  void bind(int index, const SqlRow& row);
  void bind_integer(int index, std::int64_t number);

  template <typename Number>
  requires std::integral<Number> || std::is_enum_v<Number>
  void bind(int index, Number number) { bind_integer(index, static_cast<std::int64_t>(number)); }

  template <typename Epoch>
  void bind(int index, std::chrono::time_point<Epoch, Duration> time) {
    bind_integer(index, millis(time));
  }

  template <typename Value>
  void bind(int index, const std::optional<Value>& maybe) {
    maybe ? bind(index, *maybe) : bind(index, std::nullopt);
  }

  Database* database_;
  sqlite3_stmt* statement_;
};

/// One SQLite connection, for one thread at a time. Every failure throws a `Problem`: `disk_full` or `storage_error`.
class Database {
 public:
  enum class Access { read_only, read_write };

  /// `vfs` names a SQLite VFS; empty means the system's.
  Database(const std::string& path, Access access, const std::string& vfs = {});
  Database(const Database&) = delete;
  ~Database();

  /// Runs any number of statements that take no parameters.
  void script(const std::string& sql);

  /// `sql` is a string literal: its prepared statement is kept, by its address.
  template <typename... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, prepared(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  /// Returns how many rows it changed.
  template <typename... Values>
  std::int64_t run(const char* sql, const Values&... values) {
    for (Rows rows = query(sql, values...); rows.next();) {
    }
    return changes();
  }

  /// The first column of the first row, unless there is none or it is null.
  template <typename... Values>
  std::optional<std::int64_t> integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() && !rows.is_null(0) ? std::optional(rows.integer(0)) : std::nullopt;
  }

  /// Stands in for a string literal, for as long as the connection lasts.
  const char* keep(std::string sql) { return kept_.insert(std::move(sql)).first->c_str(); }

  /// `listener` hears of each sign of damage that this connection meets, from SQLite or through `report_damage`.
  void on_damage(std::function<void(const std::string&)> listener) { damage_listener_ = std::move(listener); }
  void report_damage(const std::string& what) const;

  std::int64_t last_rowid() const;
  bool in_transaction() const;
  /// Ends the open transaction, if SQLite has not already. Never throws.
  void roll_back();
  sqlite3* handle() const { return handle_; }

 private:
  friend class Rows;

  [[noreturn]] void fail() const;
  sqlite3_stmt* prepared(const char* sql);
  std::int64_t changes() const;

  sqlite3* handle_ = nullptr;
  std::unordered_map<const char*, sqlite3_stmt*> statements_;
  std::unordered_set<std::string> kept_;
  std::function<void(const std::string&)> damage_listener_;
};

/// Sets the library up, once. It must come before any other call to SQLite; a `Database` sees to that itself.
void prepare_sqlite();

/// A database file together with its write-ahead log.
std::int64_t sqlite_file_bytes(const std::string& path);

}  // namespace outboxd
