#include "store/tables/erased.hpp"

#include <algorithm>
#include <vector>

#include "base/crypto.hpp"
#include "base/problem.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::size_t digest_bytes = 16;

void append(Database& database, std::string_view digest, Seq notice) {
  database.run("INSERT INTO erased (digest, notice, checksum) VALUES (?, ?, ?)", Blob{digest}, notice,
               checksum_of({number(notice)}, {digest}));
}

/// Each row pushes out just one, so that those which are kept for good are not read again and again.
void append_in_place_of_oldest(Database& database, std::string_view digest, Seq notice) {
  append(database, digest, notice);
  database.run("DELETE FROM erased WHERE id = ? AND length(digest) <= ?",
               database.last_rowid() - erasures_remembered_max, static_cast<std::int64_t>(digest_bytes));
}

/// It is told from the others by its length.
std::string lasting_digest(std::string_view lineage, std::string_view subject) {
  return erasure_digest(lineage, subject) + '!';
}

std::optional<Seq> find_digest(Database& database, const std::string& digest) {
  ErasedDigests found;
  for (Rows rows = database.query("SELECT * FROM erased WHERE digest = ?", Blob{digest}); rows.next();) {
    if (!found.add_row(rows)) database.report_damage("A row of the table erased fails its checksum");
  }
  const auto latest = found.all().find(digest);
  return latest == found.all().end() ? std::nullopt : std::optional(latest->second);
}

}  // namespace

std::string erasure_digest(std::string_view lineage, std::string_view subject) {
  return sha256({lineage, "/", subject}).substr(0, digest_bytes);
}

void ErasedDigests::add(const std::string& digest, Seq notice) {
  Seq& latest = notices_[digest];
  latest = std::max(latest, notice);
}

void ErasedDigests::add(const ErasedDigests& others) {
  for (const auto& [digest, notice] : others.notices_) add(digest, notice);
}

bool ErasedDigests::add_row(const Rows& row) {
  const std::string digest = row.string(1);
  if (row.integer(3) != checksum_of({row.integer(2)}, {digest})) return false;
  add(digest, Seq{row.integer(2)});
  return true;
}

void ErasedDigests::add_if_notice(std::string_view lineage, const Rows& row) {
  const EntryRow stored = EntryRow::read(row);
  const Event& event = stored.entry.event;
  if (event.subject && event.is_erasure() && stored.is_sound()) add(erasure_digest(lineage, *event.subject), event.seq);
}

bool ErasedDigests::covers(const std::string& digest, Seq notice) const {
  const auto found = notices_.find(digest);
  return found != notices_.end() && found->second >= notice;
}

bool ErasedDigests::load(Database& database) try {
  bool is_whole = true;
  if (remembers_erasures(database)) {
    for (Rows rows = database.query("SELECT * FROM erased"); rows.next();) is_whole = add_row(rows) && is_whole;
  } else {
    const std::string lineage = read_property(database, "history");
    for (Rows rows = database.query("SELECT * FROM outbox WHERE type GLOB '*.deleted'"); rows.next();) {
      add_if_notice(lineage, rows);
    }
  }
  return is_whole;
} catch (const Problem&) {
  return false;
}

void ErasedDigests::save(Database& database) const {
  std::vector<std::pair<Seq, std::string_view>> in_order;
  in_order.reserve(notices_.size());
  for (const auto& [digest, notice] : notices_) in_order.emplace_back(notice, digest);
  std::ranges::sort(in_order);
  database.run("DELETE FROM erased");
  std::int64_t left = std::ssize(in_order);
  for (const auto& [notice, digest] : in_order) {
    if (left-- <= erasures_remembered_max || digest.size() > digest_bytes) append(database, digest, notice);
  }
}

void remember_erasure(Database& database, std::string_view subject, Seq notice) {
  append_in_place_of_oldest(database, erasure_digest(read_property(database, "history"), subject), notice);
}

std::optional<Seq> find_erasure(Database& database, std::string_view lineage, std::string_view subject) {
  return find_digest(database, erasure_digest(lineage, subject));
}

void remember_for_good(Database& database, std::string_view subject, Seq notice) {
  append_in_place_of_oldest(database, lasting_digest(read_property(database, "history"), subject), notice);
}

bool is_remembered_for_good(Database& database, std::string_view lineage, std::string_view subject) {
  return find_digest(database, lasting_digest(lineage, subject)).has_value();
}

bool remembers_erasures(Database& database) {
  return database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'erased'").has_value();
}

}  // namespace outboxd
