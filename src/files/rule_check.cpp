#include "files/rule_check.hpp"

#include "collections/index_entries.hpp"
#include "files/scratch.hpp"
#include "files/stage.hpp"
#include "store/store.hpp"

namespace outboxd {

RuleCheck::RuleCheck(Store& store, const ImportOptions& options, Scratch& scratch, Stage& stage)
    : store_(store),
      options_(options),
      scratch_(scratch),
      stage_(stage),
      catalog_(Catalog::of(*store.readers().for_api())),
      rules_(catalog_->rules(options.collection)) {
  if (rules_.flaw) throw Problem(*rules_.flaw);
  scratch.database().script(
      "CREATE TABLE taken (rule INTEGER, key BLOB, id TEXT, PRIMARY KEY (rule, key)) WITHOUT ROWID");
}

JsonView RuleCheck::schema() const { return rules_.settings.schema_json.view(); }

void RuleCheck::admit(std::int64_t line, const std::string& id, JsonView record) {
  rules_.check_schema(record);
  // A row that repeats an id is refused for that, and must take no key.
  if (!rules_.has_unique() || stage_.line_of(id)) return;

  Database& scratch = scratch_.database();
  const WallTime now = store_.clock().wall();
  std::vector<std::pair<std::int64_t, std::string>> keys;
  for (const RecordIndex& index : rules_.indexes) {
    auto key = unique_key(index, {record, id, now, now});
    if (!key) continue;
    if (Rows row = scratch.query("SELECT id FROM taken WHERE rule = ? AND key = ?", index.id, Blob{*key}); row.next()) {
      throw not_unique(index, RecordKey{rules_.name, row.string(0)}.subject());
    }
    // A holder that an earlier row replaces has given its key up.
    const auto holder = find_holder(*store_.readers().for_api(), rules_.name, index, *key, id);
    if (holder && !stage_.line_of(*holder)) {
      throw not_unique(
          index, options_.rights.allows(Right::read, rules_.name) ? RecordKey{rules_.name, *holder}.subject() : "");
    }
    keys.emplace_back(index.id, std::move(*key));
  }
  for (const auto& [rule, key] : keys) {
    scratch.run("INSERT INTO taken VALUES (?, ?, ?)", rule, Blob{key}, id);
    scratch_.count(line, std::ssize(key) + std::ssize(id));
  }
}

}  // namespace outboxd
