#include "store/tables/mirrors.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "json/writer.hpp"
#include "store/checksums/checked_tables.hpp"

namespace outboxd {

bool MirrorPast::once_took(std::string_view collection) const {
  return std::ranges::any_of(former_collections,
                             [&](const std::string& pattern) { return matches_pattern(pattern, collection); });
}

MirrorPast load_mirror_past(Database& database, DestinationId mirror) {
  Rows row = database.query("SELECT * FROM mirrors WHERE destination = ?", mirror);
  if (!row.next()) return {};
  require_sound(database, *find_checked_table("mirrors"), row);
  MirrorPast past{.overruled_through = Seq{row.integer(1)},
                  .foreign_through = Seq{row.integer(2)},
                  .changed_after = Seq{row.integer(5)},
                  .begun_at = Seq{row.integer(6)}};
  for (const JsonView each : JsonView::trusted(row.text(3)).elements())
    past.former_collections.push_back(each.string());
  for (const JsonView each : JsonView::trusted(row.text(4)).elements())
    past.former_filters.push_back(Filter::from_json(each));
  return past;
}

void save_mirror_past(Database& database, DestinationId mirror, const MirrorPast& past) {
  JsonWriter filters;
  filters.begin_array();
  for (const Filter& filter : past.former_filters) filters.value(filter.to_json());
  database.run(R"(
    INSERT INTO mirrors SELECT id, ?2, ?3, ?4, ?5, ?6, ?7 FROM destinations WHERE id = ?1
    ON CONFLICT DO UPDATE SET overruled_through = ?2, foreign_through = ?3, former_collections = ?4,
                              former_filters = ?5, changed_after = ?6, begun_at = ?7)",
               mirror, past.overruled_through, past.foreign_through, JsonWriter().value(past.former_collections).take(),
               filters.end_array().take(), past.changed_after, past.begun_at);
}

}  // namespace outboxd
