#include "repair/salvage.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "sqlite/file_format/tree_reader.hpp"
#include "store/checksums/table_sums.hpp"
#include "store/migrations.hpp"
#include "store/migrations/first_checksums.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr const char* records_index = "sqlite_autoindex_records_1";
/// The first byte of such a page.
constexpr char table_leaf = 13;

/// What can be read of the source's own table definitions.
struct SourceTables {
  std::map<std::string, std::uint32_t> roots;
  std::set<std::string> definitions;

  SourceTables(const PageFile& source, const TreeReader& trees) {
    const auto note = [&](std::int64_t /*rowid*/, SqlRow row) {
      row.resize(5);
      roots[row[1].bytes] = static_cast<std::uint32_t>(row[3].number);
      definitions.insert(row[4].bytes);
    };
    trees.walk(1, {note, [] {}});
    if (!roots.empty()) return;
    // With small pages, one block of the disk holds both the root of `sqlite_schema` and the map that leads to its
    // leaves.
    const auto note_if_definition = [&](std::int64_t rowid, SqlRow row) {
      const bool has_shape = row.size() == 5 && row[3].type == SqlValue::Type::integer;
      if (has_shape && (row[0].bytes == "table" || row[0].bytes == "index")) note(rowid, std::move(row));
    };
    for (std::uint32_t number = 2; number <= source.count(); ++number) {
      const std::string page = source.page(number);
      if (page.front() == table_leaf && page.find("CREATE ") != std::string::npos) {
        trees.walk(number, {note_if_definition, [] {}});
      }
    }
  }
};

/// The format whose tables are most like the source's, since the number in its header may be damaged too.
std::int64_t format_of(const PageFile& source, const SourceTables& source_tables) {
  const std::int64_t claimed = big_endian(source.page(1), 60, 4);
  std::tuple<std::int64_t, bool, std::int64_t> best;
  for (std::int64_t format = 1; format <= latest_format(); ++format) {
    const std::int64_t alike = std::ranges::count_if(definitions_of(format), [&](const auto& each) {
      const std::string& sql = each.second.back().bytes;
      return !sql.empty() && source_tables.definitions.contains(sql);
    });
    best = std::max(best, {alike, format == claimed, format});
  }
  const auto [alike, is_claimed, format] = best;
  // Besides those alike, there is the empty definition of an index that a constraint makes.
  if (claimed > latest_format() && alike > 0 && std::ssize(source_tables.definitions) > alike + 1)
    refuse_newer(claimed);
  return format;
}

/// Where the tables start in a new database like `target`, or in a backup of one, whichever the source is more like.
std::map<std::string, std::uint32_t> usual_roots(Database& target, const SourceTables& source_tables) {
  Database model(":memory:", Database::Access::read_write);
  make_tables(model, target.integer("PRAGMA user_version").value(), target.integer("PRAGMA page_size").value());
  const auto read_roots = [&] {
    std::pair<std::size_t, std::map<std::string, std::uint32_t>> alike_and_roots;
    for (Rows rows = model.query("SELECT name, rootpage FROM sqlite_schema"); rows.next();) {
      const auto root = alike_and_roots.second[rows.string(0)] = static_cast<std::uint32_t>(rows.integer(1));
      const auto named = source_tables.roots.find(rows.string(0));
      alike_and_roots.first += named != source_tables.roots.end() && named->second == root ? 1 : 0;
    }
    return alike_and_roots;
  };
  const auto of_new = read_roots();
  model.script("VACUUM");
  const auto of_backup = read_roots();
  return of_backup.first > of_new.first ? of_backup.second : of_new.second;
}

/// How the values in a table's pages become a row of it.
struct Layout {
  /// In the order in which they are stored.
  std::vector<std::string> columns;
  /// The column that is stored as null, since it is the rowid.
  std::optional<std::size_t> rowid_column;

  Layout(Database& target, const std::string& table) {
    const bool has_rowids = target.integer("SELECT wr FROM pragma_table_list(?)", table) == 0;
    const bool has_one_key = target.integer("SELECT max(pk) FROM pragma_table_info(?)", table) == 1;
    Rows rows =
        target.query("SELECT name, pk, type FROM pragma_table_info(?) ORDER BY iif(?2 OR pk = 0, 1000 + cid, pk)",
                     table, has_rowids);
    while (rows.next()) {
      if (has_rowids && has_one_key && rows.integer(1) == 1 && rows.text(2) == "INTEGER") rowid_column = columns.size();
      columns.push_back('"' + rows.string(0) + '"');
    }
  }
};

/// Shows a row as SQLite would, so that it is read by the same code as a stored one.
Rows as_rows(Database& database, const SqlRow& row) {
  Rows rows = database.query(database.keep("SELECT " + placeholders(row.size())), row);
  rows.next();
  return rows;
}

bool is_key(const RecordKey& key) try {
  RecordKey::checked(key.collection, key.id);
  return true;
} catch (const Problem&) {
  return false;
}

/// Visits the outbox's rows, and gives the stretches in which some may be missing.
std::vector<Stretch> walk_outbox(const TreeReader& trees, std::uint32_t root, Database& database, Seq last_seq,
                                 const std::function<bool(const SqlRow&, EntryRow)>& visit) {
  std::vector<Stretch> holes;
  Seq before{};
  bool is_open = false;
  const auto close = [&](Seq after) {
    if (std::exchange(is_open, false) && next(before) < after) holes.emplace_back(next(before), previous(after));
  };
  const auto read = [&](std::int64_t seq, SqlRow row) {
    row.front() = {SqlValue::Type::integer, seq};
    EntryRow entry = EntryRow::read(as_rows(database, row));
    if (seq <= 0 || seq > number(seq_max) || !visit(row, std::move(entry))) return void(is_open = true);
    close(Seq{seq});
    before = Seq{seq};
  };
  trees.walk(root, {read, [&] { is_open = true; }});
  close(next(std::min(last_seq, seq_max)));
  return holes;
}

class Salvage {
 public:
  Salvage(const TreeReader& trees, const SourceTables& source_tables, Database& target)
      : trees_(trees), source_tables_(source_tables), target_(target) {}

  DamagedRows run() {
    std::vector<std::string> tables;
    // The counters go early, since the outbox needs them; so do the sequences, which other rows only raise.
    for (Rows rows = target_.query("SELECT name FROM sqlite_schema WHERE type = 'table' "
                                   "ORDER BY name != 'sqlite_sequence', name != 'counters'");
         rows.next();) {
      tables.push_back(rows.string(0));
    }
    for (const std::string& table : tables) {
      target_.script(fmt::format(R"(DELETE FROM "{}")", table));
      if (table == "outbox") {
        copy_outbox();
      } else if (table == "records") {
        copy_records();
      } else {
        copy_table(table);
      }
    }
    if (copied_ == 0) throw Problem(code::storage_error, "Nothing of outboxd's can be read in it");
    damaged_rows_.tables.erase("sqlite_sequence");
    return std::move(damaged_rows_);
  }

 private:
  /// Where the page of `sqlite_schema` is lost, a table most likely starts where it usually does.
  std::uint32_t root_of(const std::string& name) {
    const auto roots = trees_.roots();
    const auto is_taken = [&](std::uint32_t root) {
      return std::ranges::count_if(source_tables_.roots, [&](const auto& each) { return each.second == root; });
    };
    const auto named = source_tables_.roots.find(name);
    const auto may_be_root = [&](std::uint32_t page) { return roots.empty() || std::ranges::count(roots, page) > 0; };
    if (named != source_tables_.roots.end() && may_be_root(named->second) && is_taken(named->second) == 1) {
      return named->second;
    }
    if (usual_roots_.empty()) usual_roots_ = usual_roots(target_, source_tables_);
    const std::uint32_t usual = usual_roots_[name];
    if (may_be_root(usual) && is_taken(usual) == 0) return usual;
    return named == source_tables_.roots.end() ? 0 : named->second;
  }

  /// False if the table will not have it.
  bool insert(const std::string& table, const Layout& layout, const SqlRow& row, std::string_view first = {}) try {
    std::vector<std::string_view> columns(layout.columns.begin(), layout.columns.end());
    if (!first.empty()) columns.insert(columns.begin(), first);
    if (row.size() > columns.size()) return false;
    columns.resize(row.size());
    const char*& sql = inserts_[{table, row.size()}];
    if (sql == nullptr) {
      sql = target_.keep(fmt::format(R"(INSERT OR IGNORE INTO "{}" ({}) VALUES ({}))", table, join(columns, ", "),
                                     placeholders(row.size())));
    }
    const bool inserted = target_.run(sql, row) > 0;
    copied_ += inserted ? 1 : 0;
    return inserted;
  } catch (const Problem& problem) {
    if (problem.is(code::disk_full) || !target_.in_transaction()) throw;
    return false;
  }

  void copy_table(const std::string& table) {
    const Layout layout(target_, table);
    const auto note_loss = [&] { damaged_rows_.tables.insert(table); };
    const auto copy = [&](std::int64_t rowid, SqlRow row) {
      if (layout.rowid_column && layout.rowid_column < row.size())
        row[*layout.rowid_column] = {SqlValue::Type::integer, rowid};
      if (!insert(table, layout, row)) note_loss();
    };
    trees_.walk(root_of(table), {copy, note_loss});
  }

  void copy_outbox() {
    const Layout layout(target_, "outbox");
    const Seq last_seq{
        std::max(find_counter(target_, "last_seq").value_or(0), find_counter(target_, "tail_through").value_or(0))};
    const bool lacks_checksums = may_lack_checksums(target_);
    damaged_rows_.holes =
        walk_outbox(trees_, root_of("outbox"), target_, last_seq, [&](const SqlRow& row, EntryRow entry) {
          if (lacks_checksums) give_first_checksum(entry);
          if (entry.is_sound()) return insert("outbox", layout, row);
          damaged_rows_.entries.push_back(std::move(entry));
          return false;
        });
  }

  void copy_records() {
    const Layout layout(target_, "records");
    std::map<std::int64_t, RecordRow> unsound;
    std::vector<SqlRow> displaced;
    const bool lacks_checksums = may_lack_checksums(target_);
    std::int64_t rows = 0;
    const auto copy = [&](std::int64_t rowid, SqlRow row) {
      ++rows;
      RecordRow record = RecordRow::read(as_rows(target_, row));
      if (lacks_checksums) give_first_checksum(record);
      if (!record.is_sound()) return void(unsound.emplace(rowid, std::move(record)));
      row.insert(row.begin(), {SqlValue::Type::integer, rowid});
      if (!insert("records", layout, row, "rowid")) displaced.push_back(std::move(row));
    };
    trees_.walk(root_of("records"), {copy, [&] { damaged_rows_.tables.insert("records"); }});
    name_missing_records(unsound, rows);
    // Its rowid is another's, or a damaged index let its key be stored twice.
    for (SqlRow& row : displaced) {
      target_.run("DELETE FROM records WHERE collection = ? AND id = ? AND seq < ?", row[1].bytes, row[2].bytes,
                  row[3].number);
      row.front() = {};
      insert("records", layout, row, "rowid");
    }
  }

  /// The index still has the keys of rows that are lost or damaged. `rows` were read, sound or not.
  void name_missing_records(std::map<std::int64_t, RecordRow>& unsound, std::int64_t rows) {
    std::int64_t keys = 0;
    bool has_all_keys = true;
    std::vector<RecordRow> without_row;
    const auto look_up = [&](std::int64_t /*none*/, const SqlRow& key) {
      ++keys;
      if (key.size() != 3 || target_.integer("SELECT 1 FROM records WHERE rowid = ?", key[2].number)) return;
      auto found = unsound.extract(key[2].number);
      RecordRow row = found ? std::move(found.mapped()) : RecordRow{.checksum = 0};
      row.collection = key[0].bytes;
      row.record.id = key[1].bytes;
      if (is_key(row.key())) (found ? damaged_rows_.records : without_row).push_back(std::move(row));
    };
    trees_.walk(root_of(records_index), {look_up, [&] { has_all_keys = false; }});
    // Where no row is missing, a key without one is damaged itself, and names a record that never was.
    if (keys > rows || !has_all_keys || damaged_rows_.tables.contains("records")) {
      std::ranges::move(without_row, std::back_inserter(damaged_rows_.records));
    }
    if (!unsound.empty()) damaged_rows_.tables.insert("records");
  }

  const TreeReader& trees_;
  const SourceTables& source_tables_;
  std::map<std::string, std::uint32_t> usual_roots_;
  Database& target_;
  DamagedRows damaged_rows_;
  std::map<std::pair<std::string, std::size_t>, const char*> inserts_;
  std::int64_t copied_ = 0;
};

}  // namespace

Mended salvage(const PageFile& source, const std::string& path, OutsideFacts known, WallTime now) {
  const TreeReader trees(source);
  const SourceTables source_tables(source, trees);
  Database target(path, Database::Access::read_write);
  target.script("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -8192");
  // A database that is in use can only be overwritten with pages of its own size.
  make_tables(target, format_of(source, source_tables), source.page_bytes());

  sqlite3_db_config(target.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  target.run("BEGIN");
  DamagedRows damaged_rows = Salvage(trees, source_tables, target).run();
  target.run("COMMIT");
  sqlite3_db_config(target.handle(), SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, nullptr);
  migrate_salvaged(target);

  if (!source.log().damage.empty()) known.lines.push_back({source.log().damage, true});
  damaged_rows.known = std::move(known);
  damaged_rows.are_salvaged = true;
  target.run("BEGIN");
  Mended mended = mend(target, std::move(damaged_rows), now);
  target.run("COMMIT");
  return mended;
}

std::vector<Stretch> find_unreadable_entries(const PageFile& source, Database& database) {
  const auto root = database.integer("SELECT rootpage FROM sqlite_schema WHERE name = 'outbox'").value_or(0);
  const auto is_readable = [&](const SqlRow& /*values*/, const EntryRow& row) {
    try {
      const auto stored = EntryRow::find(database, row.entry.seq);
      return stored && (stored->is_sound() || stored->mended(database));
    } catch (const Problem&) {
      return false;
    }
  };
  return walk_outbox(TreeReader(source), static_cast<std::uint32_t>(root), database,
                     Seq{find_counter(database, "last_seq").value_or(0)}, is_readable);
}

}  // namespace outboxd
