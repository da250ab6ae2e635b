#include "repair/inspection.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "repair/index_comparison.hpp"
#include "repair/mending.hpp"
#include "sqlite/file_format/page_file.hpp"
#include "sqlite/pages_read_ahead.hpp"
#include "sqlite/statement_check.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"
#include "store/migrations/as_if_upgraded.hpp"
#include "store/migrations/first_checksums.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "store/tables/tail.hpp"

namespace outboxd {
namespace {

constexpr std::size_t findings_per_step_max = 10;

// Each row of each query is one finding.

constexpr auto start_queries = std::to_array({
    "SELECT printf('The destination %s is not JSON', name) FROM destinations WHERE NOT json_valid(spec)",
    R"(SELECT printf('The counter %s is out of its range', name) FROM counters
       WHERE name IN ('last_seq', 'box_time') AND (typeof(value) != 'integer' OR value < 0
                                                   OR value > iif(name = 'box_time', 1 << 42, (1 << 53) - 1)))",
    // Each step seeks the next collection, and so reads no more than a few pages for each.
    R"(WITH RECURSIVE kept (name) AS (
         SELECT min(collection) FROM records
         UNION SELECT (SELECT min(collection) FROM records WHERE collection > kept.name) FROM kept WHERE name NOT NULL)
       SELECT printf('The counter records/%s is missing', name) FROM kept
       WHERE name NOT NULL AND NOT EXISTS (SELECT 1 FROM counters WHERE counters.name = 'records/' || kept.name))",
    // SQLite 3.46 would move the condition into a plain `SELECT max(seq)`, and then read every event.
    R"(SELECT printf('The counter last_seq is behind seq %d, which is in use', used) FROM (
         SELECT (SELECT max(seq) FROM outbox) AS used)
       WHERE used > coalesce((SELECT max(value) FROM counters WHERE name IN ('last_seq', 'tail_through')), 0))",
});

constexpr auto inconsistency_queries = std::to_array({
    R"(SELECT printf('A row of %s refers to a destination that is gone', "table") FROM pragma_foreign_key_check)",
    R"(SELECT printf('The destination %s has no progress or no filter', name) FROM destinations
       WHERE id NOT IN (SELECT destination FROM progress) OR id NOT IN (SELECT destination FROM filters))",
    R"(SELECT printf('Entry %d repeats event %d, which is gone', seq, ref) FROM outbox
       WHERE ref IS NOT NULL AND ref NOT IN (SELECT seq FROM outbox))",
    R"(SELECT printf('Dead letter %d holds event %d, which is gone', id, event_seq) FROM dead_letters
       WHERE event_seq NOT IN (SELECT seq FROM outbox))",
    R"(SELECT printf('The counter of dead letters of %s says %d, but a recount gives %d', name, dead, found) FROM (
         SELECT name, dead, (SELECT count(*) FROM dead_letters WHERE destination = d.id) AS found
         FROM destinations d JOIN progress ON destination = d.id)
       WHERE dead != found)",
});

class Surveyor {
 public:
  explicit Surveyor(Database& database) : database_(database) {}

  /// The two halves take about as long.
  enum class Half { both, pages, rest };

  Survey run(Depth depth, Half half = Half::both) {
    std::optional<AsIfUpgraded> upgraded;
    database_.run("BEGIN");
    step([&] { check_definitions(); });
    if (!survey_.pages_are_broken) step([&] { upgraded.emplace(database_); });
    const bool is_readable = !survey_.pages_are_broken;
    if (is_readable && depth != Depth::rows && half != Half::rest) step([&] { check_pages(depth); });
    if (is_readable && half != Half::pages) {
      for (const CheckedTable& table : checked_tables()) {
        if (depth != Depth::start || table.is_read_at_start) step([&] { check_table(table, depth); });
      }
      for (const char* query : start_queries) step([&] { note_rows(query); });
      step([&] { check_tail(); });
      if (depth != Depth::start) check_counts();
      if (depth == Depth::whole || depth == Depth::pages) step([&] { check_indexes(); });
    }
    database_.roll_back();
    return std::move(survey_);
  }

 private:
  void step(const std::function<void()>& work) try {
    found_in_step_ = 0;
    work();
  } catch (const Problem& problem) {
    if (problem.is(code::data_damaged)) return note(problem.what());
    if (!problem.is(code::storage_error)) throw;
    if (!std::exchange(survey_.pages_are_broken, true)) note(problem.what());
  }

  void note(std::string_view finding) {
    if (++found_in_step_ <= findings_per_step_max) survey_.findings.push_back(printable(finding));
  }

  void note_rows(const char* query) {
    for (Rows rows = database_.query(query); found_in_step_ < findings_per_step_max && rows.next();) note(rows.text(0));
  }

  void check_definitions() {
    const Definitions& wanted = definitions_of(std::max<std::int64_t>(1, checked_version(database_)));
    for (const auto& [name, row] : wanted) {
      if (!database_.integer("SELECT 1 FROM sqlite_schema WHERE (type, name, tbl_name, sql) IS (?, ?, ?, ?)", row)) {
        note(fmt::format("The definition of {} is damaged", name));
        survey_.pages_are_broken = true;
      }
    }
    if (!survey_.pages_are_broken && has_later_tables(wanted)) {
      throw Problem(code::storage_error, "The header of the database is damaged");
    }
  }

  /// A format's number that has lost a bit would have its tables migrated twice.
  bool has_later_tables(const Definitions& wanted) {
    return std::ranges::any_of(definitions_of(latest_format()), [&](const auto& later) {
      return !wanted.contains(later.first) &&
             database_.integer("SELECT 1 FROM sqlite_schema WHERE name = ?", later.first);
    });
  }

  void check_pages(Depth depth) {
    std::vector<std::string> parts;
    if (depth != Depth::start) parts.emplace_back("10");
    for (const CheckedTable& table : checked_tables()) {
      if (depth == Depth::start && table.is_read_at_start && has(table)) parts.emplace_back(table.name);
    }
    for (const std::string& part : parts) {
      for (Rows rows = database_.query(database_.keep("PRAGMA integrity_check(" + part + ")")); rows.next();) {
        for (const std::string_view line : split(rows.text(0), '\n')) {
          if (line == "ok" || line.starts_with("***")) continue;
          note(line);
          survey_.pages_are_broken = true;
        }
      }
    }
    if (depth != Depth::start && !survey_.pages_are_broken) read_rowids_of_indexes();
  }

  /// SQLite's own check passes an entry whose header has lost its rowid, although every query that meets it fails.
  void read_rowids_of_indexes() {
    const Definitions& ours = definitions_of(std::max<std::int64_t>(1, checked_version(database_)));
    for (Rows indexes = database_.query(R"(
           SELECT s.name, tbl_name, iif(instr(sql, 'WHERE'), substr(sql, instr(sql, 'WHERE')), '')
           FROM main.sqlite_schema s JOIN pragma_table_list t ON t.name = tbl_name
           WHERE s.type = 'index' AND t.schema = 'main' AND NOT t.wr)");
         indexes.next();) {
      if (!ours.contains(indexes.string(0))) continue;
      database_.integer(database_.keep(fmt::format("SELECT sum(rowid % 2) FROM main.{} INDEXED BY {} {}",
                                                   indexes.text(1), indexes.text(0), indexes.text(2))));
    }
  }

  /// An older format may lack it.
  bool has(const CheckedTable& table) {
    return database_.integer("SELECT 1 FROM sqlite_schema WHERE name = ?", std::string_view(table.name)).has_value();
  }

  void check_table(const CheckedTable& table, Depth depth) {
    if (table.is_summed()) check_sum(table);
    const std::string_view name = table.name;
    const bool is_scrubbed = name == "records" || name == "outbox";
    if (table.fits_checksum == nullptr || !has(table) || (is_scrubbed && depth == Depth::pages)) return;
    const bool lacks_checksums = may_lack_checksums(database_);
    // The nulls stand for the columns that an older format lacks.
    const char* select = database_.keep(
        fmt::format("SELECT *{} FROM {}", name == "records" ? ", NULL, NULL, NULL, NULL, rowid" : "", name));
    for (Rows rows = database_.query(select); rows.next();) {
      if (is_sound(database_, table, rows)) continue;
      if (name == "records") {
        note_record(rows, lacks_checksums);
      } else if (name == "outbox") {
        note_entry(rows, lacks_checksums);
      } else if (name == "counters") {
        note(fmt::format("The counter {} fails its checksum", rows.text(0)));
      } else if (name != "idempotency_keys" || !lacks_checksums || !rows.is_null(4)) {
        note(fmt::format("A row of the table {} fails its checksum", name));
      }
    }
  }

  /// A whole sum proves every row that has a witness, and is quicker than looking each one up.
  void check_sum(const CheckedTable& table) {
    const bool has_all_witnesses = checked_version(database_) >= first_format_with_witnesses;
    const TableSum sum = check_table_sum(database_, table);
    if (sum == TableSum::broken) {
      note(fmt::format("The table {} fails its checksum", table.name));
    } else if (sum == TableSum::absent) {
      if (!has_all_witnesses || !has(table) || are_table_sums_forgotten(database_)) return;
      note(fmt::format("The sum of the table {} is damaged", table.name));
    } else if ((has_all_witnesses || table.witness == CheckedTable::Witness::spare) &&
               !witnesses_are_whole(database_, table)) {
      note(fmt::format("The spare copy of the table {} fails its checksum", table.name));
    }
  }

  void note_record(const Rows& rows, bool lacks_checksums) {
    RecordRow row = RecordRow::read(rows);
    if (lacks_checksums) give_first_checksum(row);
    if (row.is_sound()) return;
    survey_.unsound_records.push_back(rows.integer(rows.columns() - 1));
    note(fmt::format("The record {} {}", row.key().subject(), fault_of(row.record.data.text())));
  }

  void note_entry(const Rows& rows, bool lacks_checksums) {
    EntryRow row = EntryRow::read(rows);
    if (lacks_checksums) give_first_checksum(row);
    if (row.is_sound()) return;
    survey_.unsound_entries.push_back(row.entry.seq);
    const auto& subject = row.entry.event.subject;
    note(fmt::format("Event {} {}{}", number(row.entry.seq), fault_of(row.repeats() ? "{}" : row.entry.event.body),
                     subject ? "; its subject is " + quote(*subject) : ""));
  }

  void check_counts() {
    step([&] {
      for (const Stretch& gap : find_gaps(database_)) note(lost_events(gap, {}).detail);
    });
    for (const char* query : inconsistency_queries) step([&] { note_rows(query); });
    step([&] { recount(); });
  }

  void recount() {
    std::map<std::string, std::pair<std::int64_t, std::int64_t>> kept_and_found;
    for (const Collection& each : list_collections(database_))
      kept_and_found["records/" + each.name].first = each.records;
    for (Rows rows = database_.query("SELECT collection, count(*) FROM records GROUP BY 1"); rows.next();) {
      kept_and_found["records/" + rows.string(0)].second = rows.integer(1);
    }
    kept_and_found["events_bytes"] = {read_counter(database_, "events_bytes"),
                                      database_.integer("SELECT sum(bytes) FROM outbox").value_or(0)};
    for (const auto& [name, counts] : kept_and_found) {
      if (counts.first == counts.second) continue;
      note(fmt::format("The counter {} says {}, but a recount gives {}", name, counts.first, counts.second));
    }
    check_last_seq(database_.integer("SELECT max(seq) FROM records").value_or(0));
  }

  /// No counter says where it ends, but the newest records may.
  void check_tail() {
    const Seq through = Tail::read(database_).through;
    if (through == Seq{}) return;
    const auto used = database_.integer(
        "SELECT max(seq) FROM (SELECT seq FROM records ORDER BY rowid DESC LIMIT 100) WHERE seq <= ?", through);
    check_last_seq(used.value_or(0));
  }

  void check_last_seq(std::int64_t used) {
    if (used > read_counter(database_, "last_seq")) {
      note(fmt::format("The counter last_seq is behind seq {}, which is in use", used));
    }
  }

  void check_indexes() {
    if (!index_entries_are_in_order(database_)) {
      note("The entries of the collections' indexes are out of order");
      survey_.pages_are_broken = true;
    }
    // The settings may be what is damaged, and every repair mends the indexes.
    if (!survey_.findings.empty()) return;
    for (const std::string& finding : compare_with_records(database_)) note(finding);
  }

  std::string_view fault_of(std::string_view text) {
    return database_.integer("SELECT json_valid(?)", text) == 1 ? "fails its checksum" : "is not JSON";
  }

  Database& database_;
  Survey survey_;
  std::size_t found_in_step_ = 0;
};

}  // namespace

std::unique_ptr<Database> open_to_inspect(const DataFolder& folder) {
  const std::string path = folder.database();
  if (access(path.c_str(), R_OK) != 0) {
    throw Problem(code::storage_error, storage_problem("read " + path, errno).what(),
                  "Name the data folder with --data-dir, and run this as the user who owns it.");
  }
  // Even a read-only connection would otherwise rewrite the log's index.
  const std::string name = path_exists(path + "-shm") ? "file:" + percent_encode(path) + "?readonly_shm=1" : path;
  auto database = std::make_unique<Database>(name, Database::Access::read_only);
  bool met_damage = false;
  database->on_damage([&](const std::string& /*what*/) { met_damage = true; });
  try {
    if (checked_version(*database) == 0) throw Problem(code::storage_error, "The database is empty");
  } catch (const Problem& problem) {
    if (!met_damage) throw problem.within(path);
    throw Problem(code::data_damaged, fmt::format("{} is damaged: {}", path, problem.what()),
                  "Restore a backup with outboxd restore --force, or save what is left with outboxd salvage.");
  }
  database->on_damage({});
  return database;
}

Survey survey(Database& database, Depth depth) { return Surveyor(database).run(depth); }

Survey survey_file(const std::string& path, const std::function<void()>& check) {
  const auto take = [&](Surveyor::Half half) {
    Database database(path, Database::Access::read_only);
    const PagesReadAhead ahead(database);
    // An index of scattered ids is looked into once for each record.
    if (half == Surveyor::Half::pages) database.script("PRAGMA cache_size = -8192");
    std::optional<StatementCheck> checking;
    if (check) checking.emplace(database, check);
    Survey found = Surveyor(database).run(Depth::whole, half);
    if (checking) checking->throw_objection();
    return found;
  };
  auto pages = std::async(std::launch::async, take, Surveyor::Half::pages);
  Survey rest = take(Surveyor::Half::rest);
  Survey of_pages = pages.get();
  return of_pages.findings.empty() ? std::move(rest) : std::move(of_pages);
}

std::vector<Stretch> find_gaps(Database& database) {
  std::vector<Stretch> gaps;
  const Seq removed_through = std::clamp(Seq{read_counter(database, "removed_through")}, Seq{}, seq_max);
  Seq before = removed_through;
  const auto move_to = [&](Seq seq) {
    if (const auto gap = missing_between(std::exchange(before, seq), seq, removed_through)) gaps.push_back(*gap);
  };
  for (Rows rows = database.query("SELECT seq FROM outbox WHERE seq > ? AND seq <= ?", removed_through, seq_max);
       rows.next();) {
    move_to(std::clamp(Seq{rows.integer(0)}, Seq{}, seq_max));
  }
  move_to(next(std::clamp(Seq{read_counter(database, "last_seq")}, Seq{}, seq_max)));
  return gaps;
}

std::string known_damage(Database& database) {
  const AsIfUpgraded upgraded(database);
  return summarise_damage(database).damaged;
}

std::string find_log_damage(const std::string& path) {
  const auto look = [&] {
    const WalScan scan = PageFile(path).log();
    return scan.misleads && scan.damage.empty() ? "outboxd.db-wal is damaged; the next start mends that" : scan.damage;
  };
  // What a writer was in the midst of looks different a moment later.
  const std::string damage = look();
  return damage.empty() || look() == damage ? damage : "";
}

std::string describe_contents(Database& database) {
  const PagesReadAhead ahead(database);
  const auto count = [&](std::string_view noun, const char* query) {
    return counted(database.integer(query).value_or(0), noun);
  };
  return fmt::format("{}, {}, {} and {}", count("record", "SELECT count(*) FROM records"),
                     count("event", "SELECT count(*) FROM outbox WHERE target IS NULL"),
                     count("destination", "SELECT count(*) FROM destinations"),
                     count("dead letter", "SELECT count(*) FROM dead_letters"));
}

}  // namespace outboxd
