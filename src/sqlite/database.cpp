#include "sqlite/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <bit>
#include <cerrno>
#include <mutex>

#include "base/files.hpp"

namespace outboxd {
namespace {

Problem problem_of(sqlite3* handle) {
  const int result = sqlite3_extended_errcode(handle);
  const int cause = (result & 0xFF) == SQLITE_IOERR || result == SQLITE_CANTOPEN ? sqlite3_system_errno(handle) : 0;
  if (result == SQLITE_FULL || result == SQLITE_IOERR_SHMSIZE || cause == ENOSPC || cause == EDQUOT) {
    return {code::disk_full, "The disk is full", "Free some space, or discard a destination's backlog."};
  }
  return {code::storage_error, fmt::format("SQLite: {}", sqlite3_errmsg(handle))};
}

/// SQLite takes a null pointer for NULL, even with a length of zero.
const char* bytes_of(std::string_view text) { return text.empty() ? "" : text.data(); }

bool is_sign_of_damage(int result) {
  return (result & 0xFF) == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_IOERR_READ ||
         result == SQLITE_IOERR_SHORT_READ || result == SQLITE_IOERR_CORRUPTFS ||
         result == SQLITE_CONSTRAINT_PRIMARYKEY;
}

}  // namespace

SqlValue SqlValue::of(sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return {Type::integer, sqlite3_value_int64(value)};
  if (type == SQLITE_FLOAT) return {Type::real, std::bit_cast<std::int64_t>(sqlite3_value_double(value))};
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {type == SQLITE_TEXT ? Type::text : Type::blob, 0,
          std::string(bytes == nullptr ? "" : bytes, static_cast<std::size_t>(sqlite3_value_bytes(value)))};
}

Rows::~Rows() {
  if (statement_ != nullptr) sqlite3_reset(statement_);
}

bool Rows::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_->fail();
  return result == SQLITE_ROW;
}

bool Rows::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }
std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes == nullptr ? "" : bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

int Rows::columns() const { return sqlite3_column_count(statement_); }

SqlRow Rows::row() const {
  SqlRow row(static_cast<std::size_t>(columns()));
  int column = 0;
  for (SqlValue& value : row) value = SqlValue::of(sqlite3_column_value(statement_, column++));
  return row;
}

void Rows::bind(int index, const SqlRow& row) {
  using Type = SqlValue::Type;
  for (const SqlValue& value : row) {
    if (value.type == Type::null) bind(index, std::nullopt);
    if (value.type == Type::integer) bind_integer(index, value.number);
    if (value.type == Type::real) sqlite3_bind_double(statement_, index, std::bit_cast<double>(value.number));
    if (value.type == Type::text) bind(index, std::string_view(value.bytes));
    if (value.type == Type::blob) bind(index, Blob{value.bytes});
    ++index;
  }
}

void Rows::bind(int index, std::string_view text) {
  sqlite3_bind_text64(statement_, index, bytes_of(text), text.size(), SQLITE_STATIC, SQLITE_UTF8);
}

void Rows::bind(int index, Blob blob) {
  sqlite3_bind_blob64(statement_, index, bytes_of(blob.bytes), blob.bytes.size(), SQLITE_STATIC);
}

void Rows::bind(int index, std::nullopt_t /*none*/) { sqlite3_bind_null(statement_, index); }
void Rows::bind_integer(int index, std::int64_t number) { sqlite3_bind_int64(statement_, index, number); }

void prepare_sqlite() {
  // Memory statistics put one lock around every allocation of every connection.
  static std::once_flag configured;
  std::call_once(configured, [] { sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); });
}

Database::Database(const std::string& path, Access access, const std::string& vfs) {
  prepare_sqlite();
  const int mode = access == Access::read_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  if (sqlite3_open_v2(path.c_str(), &handle_, mode | SQLITE_OPEN_NOMUTEX, vfs.empty() ? nullptr : vfs.c_str()) !=
      SQLITE_OK) {
    const Problem problem = problem_of(handle_);
    sqlite3_close(handle_);
    throw problem.within(path);
  }
  sqlite3_busy_timeout(handle_, 5000);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Database::script(const std::string& sql) {
  if (sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail();
}

void Database::report_damage(const std::string& what) const {
  if (damage_listener_) damage_listener_(what);
}

void Database::fail() const {
  if (is_sign_of_damage(sqlite3_extended_errcode(handle_))) report_damage(problem_of(handle_).what());
  throw problem_of(handle_);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) != SQLITE_OK) {
    fail();
  }
  // A caller further out is still reading from it. The linker gives equal literals one address, also across files.
  if (sqlite3_stmt_busy(statement) != 0) return prepared(keep(std::string(sql) + ' '));
  return statement;
}

std::int64_t Database::changes() const { return sqlite3_changes64(handle_); }
std::int64_t Database::last_rowid() const { return sqlite3_last_insert_rowid(handle_); }
bool Database::in_transaction() const { return sqlite3_get_autocommit(handle_) == 0; }

void Database::roll_back() {
  try {
    if (in_transaction()) run("ROLLBACK");
  } catch (const Problem&) {
    // The next statement meets the same fault, and its caller can report it.
  }
}

std::int64_t sqlite_file_bytes(const std::string& path) { return file_bytes(path) + file_bytes(path + "-wal"); }

}  // namespace outboxd
