#include "files/undecided_rows.hpp"

#include "files/scratch.hpp"
#include "json/writer.hpp"
#include "sqlite/database.hpp"

namespace outboxd {
namespace {

/// Space is freed after this many rows.
constexpr std::int64_t rows_at_once = 256;

}  // namespace

UndecidedRows::UndecidedRows(Scratch& scratch) : scratch_(scratch) {
  scratch.database().script(
      "CREATE TABLE held (position INTEGER PRIMARY KEY, line INTEGER, id_parts TEXT, record TEXT, fault TEXT, hint "
      "TEXT, seq INTEGER)");
}

void UndecidedRows::add(const ImportRow& row) {
  const std::string id_parts = JsonWriter().value(row.id_parts).take();
  scratch_.database().run("INSERT INTO held (line, id_parts, record, seq) VALUES (?, ?, ?, ?)", row.line, id_parts,
                          row.record.text(), row.seq);
  scratch_.count(row.line, std::ssize(id_parts) + std::ssize(row.record.text()));
}

void UndecidedRows::add(const LineFault& fault) {
  const std::string_view detail = fault.what();
  scratch_.database().run("INSERT INTO held (line, fault, hint) VALUES (?, ?, ?)", fault.line, detail, fault.hint);
  scratch_.count(fault.line, std::ssize(detail) + std::ssize(fault.hint));
}

void UndecidedRows::release(const std::function<void(ImportRow)>& accept,
                            const std::function<void(const LineFault&)>& refuse) {
  Database& database = scratch_.database();
  for (std::int64_t through = rows_at_once;; through += rows_at_once) {
    for (Rows rows = database.query(
             "SELECT line, id_parts, record, fault, hint, seq FROM held WHERE position <= ? ORDER BY position",
             through);
         rows.next();) {
      if (rows.is_null(2)) {
        refuse({rows.integer(0), rows.string(3), rows.string(4)});
        continue;
      }
      ImportRow row{rows.integer(0), {}, JsonView::trusted(rows.text(2))};
      if (!rows.is_null(5)) row.seq = Seq{rows.integer(5)};
      for (const JsonView part : JsonView::trusted(rows.text(1)).elements()) row.id_parts.push_back(part.string());
      accept(std::move(row));
    }
    if (database.run("DELETE FROM held WHERE position <= ?", through) == 0) return;
  }
}

}  // namespace outboxd
