#include "store/tables/sources.hpp"

#include "json/writer.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

std::string state_property(const std::string& name) { return "source/" + name; }

}  // namespace

std::vector<StoredSource> load_sources(Database& database) {
  std::vector<StoredSource> sources;
  if (!database.integer("SELECT 1 FROM sqlite_schema WHERE name = 'sources'")) return sources;
  Rows rows = database.query("SELECT name, made, iif(json_valid(spec), spec, '{}'), from_file, paused FROM sources");
  while (rows.next()) {
    sources.push_back(
        {rows.string(0), rows.integer(1), JsonText::trusted(rows.string(2)), rows.integer(3) != 0, rows.string(4)});
  }
  return sources;
}

void save_source(Database& database, const StoredSource& source) {
  database.run("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?, ?)", source.name, source.made, source.spec.text(),
               source.from_file, source.paused);
}

void save_source_standing(Database& database, const std::string& name, std::string_view paused, bool from_file) {
  database.run("UPDATE sources SET paused = ?, from_file = ? WHERE name = ?", paused, from_file, name);
}

void pause_sources(Database& database, std::string_view reason) {
  database.run("UPDATE sources SET paused = ? WHERE paused = ''", reason);
}

void delete_source(Database& database, const std::string& name) {
  database.run("DELETE FROM sources WHERE name = ?", name);
  database.run("DELETE FROM failed_messages WHERE source = ?", name);
  database.run("DELETE FROM properties WHERE name = ?", state_property(name));
}

void lose_source_settings(Database& database, StoredSource source, std::string_view why) {
  source.spec =
      JsonWriter().begin_object().field("kind", source.spec.view()["kind"]).field("lost", why).end_object().take_json();
  save_source(database, source);
}

void outdate_failed_messages(Database& database, const RecordKey& key, Seq seq) {
  const std::string subject = key.subject();
  // Nearly always there is none, and looking costs less than a statement with triggers.
  if (!database.integer("SELECT 1 FROM failed_messages WHERE subject = ?", subject)) return;
  database.run("UPDATE failed_messages SET is_outdated = 1 WHERE subject = ? AND seq < ?", subject, seq);
}

std::string load_source_state(Database& database, const std::string& name) {
  return read_property(database, state_property(name));
}

void save_source_state(Database& database, const std::string& name, std::string_view state) {
  write_property(database, state_property(name), state);
}

}  // namespace outboxd
