#include "mirrors/listing.hpp"

#include "base/files.hpp"

namespace outboxd {

Listing::Listing(const std::string& path) {
  remove_path(path);
  database_.emplace(path, Database::Access::read_write);
  database_->script(R"(
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
    BEGIN;
    CREATE TABLE versions (subject TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID)");
  remove_path(path);
}

void Listing::add(const std::string& subject, Seq version) {
  database_->run("INSERT OR REPLACE INTO versions VALUES (?, ?)", subject, version);
}

std::optional<Seq> Listing::find(const std::string& subject) {
  const auto version = database_->integer("SELECT seq FROM versions WHERE subject = ?", subject);
  return version ? std::optional(Seq{*version}) : std::nullopt;
}

void Listing::strike(const std::string& subject) { database_->run("DELETE FROM versions WHERE subject = ?", subject); }

Rows Listing::rest() { return database_->query("SELECT subject, seq FROM versions"); }

}  // namespace outboxd
