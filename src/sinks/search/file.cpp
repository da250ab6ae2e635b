#include "sinks/search/file.hpp"

#include <sqlite3.h>

#include "base/files.hpp"
#include "base/log.hpp"
#include "sinks/search/reindex.hpp"
#include "sinks/search/tokens.hpp"
#include "sinks/search/words.hpp"

namespace outboxd {
namespace {

constexpr int steps_between_stop_checks = 1000;

constexpr const char* writer_settings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA secure_delete = OFF;
  PRAGMA temp_store = MEMORY;
  PRAGMA cache_size = -2048;
  PRAGMA journal_size_limit = 16777216;
)";

// `format` is the version of the words. A change to these tables needs another name for `origin`.
constexpr const char* tables = R"(
  CREATE TABLE origin(history TEXT NOT NULL, format INTEGER NOT NULL);
  CREATE TABLE destinations(id INTEGER PRIMARY KEY, generation INTEGER NOT NULL, forgotten INTEGER NOT NULL);
  CREATE TABLE documents(
    number INTEGER PRIMARY KEY, destination INTEGER NOT NULL, collection TEXT NOT NULL, id TEXT NOT NULL,
    seq INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE(destination, collection, id));
)";

bool has_moved(Database& database) {
  int moved = 0;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved != 0;
}

}  // namespace

SearchFile::SearchFile(std::string path, std::string vfs, std::string lineage)
    : path_(std::move(path)), vfs_(std::move(vfs)), lineage_(std::move(lineage)) {}

void SearchFile::write(const std::function<void(Database&)>& work, const Stop& stop) {
  const Lock lock(writer_.mutex);
  keep_open();
  Database& database = *writer_.database;
  run(
      database, [&] { work(database); }, stop);
}

void SearchFile::read(const std::function<void(Database&)>& work, const Stop& stop) {
  Connection& reader = readers_.at(reads_++ % readers_.size());
  while (!try_read(reader, work, stop)) write([](Database& /*opened*/) {});
}

bool SearchFile::try_read(Connection& reader, const std::function<void(Database&)>& work, const Stop& stop) {
  const Lock lock(reader.mutex);
  if (!open_ || damaged_) return false;
  if (!reader.database) reader.database.emplace(path_, Database::Access::read_only, vfs_);
  Database& database = *reader.database;
  const auto prepare_and_work = [&]() REQUIRES(reader.mutex) {
    if (!reader.is_prepared) {
      database.script("PRAGMA cache_size = -512; PRAGMA temp_store = MEMORY");
      install_tokens(database);
      reader.is_prepared = true;
    }
    work(database);
  };
  run(database, prepare_and_work, stop);
  return true;
}

bool SearchFile::exists() const { return path_exists(path_); }

void SearchFile::remove_if(const std::function<bool(Database&)>& is_unused) {
  const Lock lock(writer_.mutex);
  keep_open();
  if (is_unused(*writer_.database)) remove();
}

void SearchFile::release_memory() {
  for (Connection* connection : {&writer_, &readers_.front(), &readers_.back()}) {
    if (!connection->mutex.try_lock()) continue;
    if (connection->database) sqlite3_db_release_memory(connection->database->handle());
    connection->mutex.unlock();
  }
}

void SearchFile::keep_open() {
  if (open_ && has_moved(*writer_.database)) close();
  if (open_ && !damaged_) return;
  if (!damaged_) {
    try {
      open();
      return;
    } catch (const Problem&) {
      if (!damaged_) throw;
    }
  }
  log::warn("{} is damaged or belongs to other data. It is made again from the records", path_);
  remove();
  open();
}

void SearchFile::open() {
  close();
  // A WAL that outlived its file would be played into the new one.
  if (!exists()) remove();
  Database& database = writer_.database.emplace(path_, Database::Access::read_write, vfs_);
  const auto prepare = [&] {
    database.script(writer_settings);
    sqlite3_wal_autocheckpoint(database.handle(), checkpoint_pages);
    install_tokens(database);
    if (!database.integer("SELECT 1 FROM sqlite_schema")) {
      database.script(std::string("BEGIN;") + tables);
      database.run("INSERT INTO origin VALUES(?1, ?2)", lineage_, words_version());
      make_word_tables(database);
      database.run("COMMIT");
    }
    // Another lineage's versions may equal ours by chance, so comparing them would prove nothing.
    if (!database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'origin'") ||
        !database.integer("SELECT 1 FROM origin WHERE history = ?1", lineage_)) {
      damaged_ = true;
      throw Problem(code::storage_error, path_ + " belongs to other data");
    }
    if (database.integer("SELECT format FROM origin") != words_version()) {
      log::info("{} is of another version. It is rebuilt in the background, and answers meanwhile", path_);
      database.run("BEGIN");
      make_word_tables(database);
      database.run("UPDATE origin SET format = ?1", words_version());
      database.run("COMMIT");
    }
    find_reindexing(database);
    database.integer("SELECT rowid FROM words WHERE words MATCH 'outboxd'");
  };
  run(database, prepare, {});
  open_ = true;
}

void SearchFile::close() {
  open_ = false;
  for (Connection& reader : readers_) {
    const Lock lock(reader.mutex);
    reader.database.reset();
    reader.is_prepared = false;
  }
  writer_.database.reset();
}

void SearchFile::remove() {
  close();
  for (const char* ending : {"", "-wal", "-shm"}) remove_path(path_ + ending);
  damaged_ = false;
}

void SearchFile::run(Database& database, const std::function<void()>& work, const Stop& stop) {
  sqlite3* handle = database.handle();
  const auto ask = [](void* asked) { return (*static_cast<const Stop*>(asked))() ? 1 : 0; };
  if (stop) sqlite3_progress_handler(handle, steps_between_stop_checks, ask, const_cast<Stop*>(&stop));
  const auto finish = [&] {
    sqlite3_progress_handler(handle, 0, nullptr, nullptr);
    database.roll_back();
  };
  try {
    work();
  } catch (...) {
    const int result = sqlite3_errcode(handle) & 0xFF;
    // While opening, a plain error means that the tables are not ours.
    const bool unsound = result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_CONSTRAINT ||
                         (result == SQLITE_ERROR && !open_);
    if (unsound && !(stop && stop())) damaged_ = true;
    finish();
    throw;
  }
  finish();
}

}  // namespace outboxd
