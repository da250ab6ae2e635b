#include "backup/past.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/files.hpp"
#include "sqlite/draft_file.hpp"
#include "sqlite/packing.hpp"
#include "store/checksums/rows.hpp"
#include "store/tables/periods.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

/// Half a million jumps past the most that the calendar can give.
constexpr Seq credible_seq_max{std::int64_t{3} << 51};

std::uint64_t checksum_of_file(std::string_view content) {
  return static_cast<std::uint64_t>(checksum_of({}, {content}));
}

}  // namespace

Past Past::of(Database& database) {
  Past past;
  for (Rows rows = database.query("SELECT name, value FROM counters UNION ALL SELECT name, seq FROM sqlite_sequence");
       rows.next();) {
    past.add_counter(rows);
  }
  past.add_seq(Tail::read(database).last_seq);
  if (database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'periods'")) {
    past.last_time = std::max(past.last_time, load_clock(database).last_time());
  }
  past.is_whole = past.erased.load(database);
  return past;
}

Past Past::load(const std::string& path) try {
  Past past;
  if (!path_exists(path)) return past;
  std::ostringstream file;
  file << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string bytes = std::move(file).str();
  Unpacker packed(bytes);
  if (const auto kept = packed.number(); kept != checksum_of_file(packed.rest())) return {.is_whole = false};
  const auto integer = [&] { return static_cast<std::int64_t>(packed.number()); };
  past.last_seq = Seq{integer()};
  past.last_dead_letter = integer();
  past.last_time = WallTime(Duration(integer()));
  for (std::int64_t left = integer(); left > 0; --left) {
    const std::string collection(packed.bytes());
    past.sequences.next[collection] = integer();
  }
  while (!packed.is_done()) {
    const std::string digest(packed.bytes());
    past.erased.add(digest, Seq{integer()});
  }
  return past;
} catch (const Problem&) {
  return {.is_whole = false};
}

void Past::save(const std::string& path) const {
  std::string content;
  pack_number(content, number(last_seq));
  pack_number(content, last_dead_letter);
  pack_number(content, millis(last_time));
  pack_number(content, sequences.next.size());
  for (const auto& [collection, next] : sequences.next) {
    pack_bytes(content, collection);
    pack_number(content, next);
  }
  for (const auto& [digest, notice] : erased.all()) {
    pack_bytes(content, digest);
    pack_number(content, number(notice));
  }
  std::string checksum;
  pack_number(checksum, checksum_of_file(content));

  DraftFile::remove_leftovers(path);
  DraftFile draft(path);
  if (!(std::ofstream(draft.path(), std::ios::binary) << checksum << content << std::flush)) {
    throw storage_problem("write " + path, errno);
  }
  give_to_owner_of(folder_of(path), draft.path());
  draft.give_name();
}

void Past::add(const Past& other) {
  add_seq(other.last_seq);
  sequences.pass(other.sequences);
  last_dead_letter = std::max(last_dead_letter, other.last_dead_letter);
  erased.add(other.erased);
  last_time = std::max(last_time, other.last_time);
  is_whole = is_whole && other.is_whole;
}

void Past::add_seq(Seq seq) {
  if (seq <= credible_seq_max) last_seq = std::max(last_seq, seq);
}

void Past::add_counter(const Rows& row) {
  const std::string_view name = row.text(0);
  const std::int64_t value = row.integer(1);
  if (name == "last_seq") add_seq(Seq{value});
  if (name == "last_event_time") last_time = std::max(last_time, WallTime(Duration(value)));
  if (name == "dead_letters" && Seq{value} <= credible_seq_max) last_dead_letter = std::max(last_dead_letter, value);
  sequences.add_counter(name, value);
}

}  // namespace outboxd
