#include "files/rule_check.hpp"

#include "collections/index_entries.hpp"
#include "files/rows.hpp"
#include "files/scratch.hpp"
#include "files/stage.hpp"
#include "model/rights.hpp"
#include "store/store.hpp"

namespace outboxd {

RuleCheck::RuleCheck(Store& store, const std::string& collection, const Rights& rights, Scratch& scratch, Stage& stage,
                     bool removes_others)
    : store_(store),
      rights_(rights),
      scratch_(scratch),
      stage_(stage),
      removes_others_(removes_others),
      catalog_(Catalog::of(*store.readers().for_api())),
      rules_(catalog_->rules(collection)) {
  if (rules_.flaw) throw Problem(*rules_.flaw);
  if (rules_.has_unique()) stage.index_ids();
  scratch.database().script(
      "CREATE TABLE taken (rule INTEGER, key BLOB, id TEXT, PRIMARY KEY (rule, key)) WITHOUT ROWID;"
      "CREATE TABLE ousted (id TEXT, rule INTEGER, successor TEXT, line INTEGER, PRIMARY KEY (id, rule)) WITHOUT "
      "ROWID");
}

void RuleCheck::check_schema(JsonView record) const { rules_.check_schema(record); }

void RuleCheck::take_keys(std::int64_t line, const std::string& id, JsonView record) {
  // A row that repeats an id is refused for that, and must take no key.
  if (!rules_.has_unique() || stage_.line_of(id)) return;

  Database& scratch = scratch_.database();
  const WallTime now = store_.clock().wall();
  std::vector<std::pair<std::int64_t, std::string>> keys;
  for (const RecordIndex& index : rules_.indexes) {
    // An earlier row took its key, trusting that it would be deleted.
    if (Rows row = scratch.query("SELECT successor FROM ousted WHERE id = ? AND rule = ?", id, index.id); row.next()) {
      throw not_unique(index, RecordKey{rules_.name, row.string(0)}.subject());
    }
    auto key = unique_key(index, {record, id, now, now});
    if (!key) continue;
    if (Rows row = scratch.query("SELECT id FROM taken WHERE rule = ? AND key = ?", index.id, Blob{*key}); row.next()) {
      throw not_unique(index, RecordKey{rules_.name, row.string(0)}.subject());
    }
    // A holder that an earlier row replaces has given its key up.
    const auto holder = find_holder(*store_.readers().for_api(), rules_.name, index, *key, id);
    if (holder && !stage_.line_of(*holder)) {
      if (!removes_others_) {
        throw not_unique(index,
                         rights_.allows(Right::read, rules_.name) ? RecordKey{rules_.name, *holder}.subject() : "");
      }
      scratch.run("INSERT OR IGNORE INTO ousted VALUES (?, ?, ?, ?)", *holder, index.id, id, line);
    }
    keys.emplace_back(index.id, std::move(*key));
  }
  for (const auto& [rule, key] : keys) {
    scratch.run("INSERT INTO taken VALUES (?, ?, ?)", rule, Blob{key}, id);
    scratch_.count(line, std::ssize(key) + std::ssize(id));
  }
}

void RuleCheck::check_can_stay(const std::string& id) {
  if (!rules_.has_unique()) return;
  for (const RecordIndex& index : rules_.indexes) {
    const auto line = scratch_.database().integer("SELECT line FROM ousted WHERE id = ? AND rule = ?", id, index.id);
    if (!line) continue;
    LineFault fault(*line, not_unique(index, RecordKey{rules_.name, id}.subject()));
    fault.hint = "That record is newer than the file, so the sync keeps it. Delete it, or change the row.";
    throw LineFault(fault);
  }
}

}  // namespace outboxd
