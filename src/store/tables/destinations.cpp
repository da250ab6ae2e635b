#include "store/tables/destinations.hpp"

namespace outboxd {

std::vector<StoredDestination> load_destinations(Database& database) {
  std::vector<StoredDestination> destinations;
  Rows rows = database.query(
      "SELECT id, name, spec, from_file, retiring_secret, retiring_until FROM destinations ORDER BY name");
  while (rows.next()) {
    destinations.push_back(
        {DestinationId{rows.integer(0)}, rows.string(1), JsonText::trusted(rows.string(2)), rows.integer(3) != 0});
    if (!rows.is_null(4)) destinations.back().retiring = {rows.string(4), rows.instant(5)};
  }
  return destinations;
}

std::vector<DatedFilter> load_filters(Database& database, DestinationId destination) {
  std::vector<DatedFilter> filters;
  Rows rows =
      database.query("SELECT from_seq, filter FROM filters WHERE destination = ? ORDER BY from_seq", destination);
  while (rows.next()) filters.push_back({Seq{rows.integer(0)}, Filter::from_json(JsonView::trusted(rows.text(1)))});
  return filters;
}

DestinationId save_destination(Database& database, const StoredDestination& destination, const JsonText& filter,
                               Seq from) {
  const auto& retiring = destination.retiring;
  database.run(R"(
    INSERT INTO destinations (name, spec, from_file, retiring_secret, retiring_until) VALUES (?1, ?2, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET spec = ?2, from_file = ?3, retiring_secret = ?4, retiring_until = ?5)",
               destination.name, destination.spec.text(), destination.from_file,
               retiring ? std::optional(retiring->secret) : std::nullopt,
               retiring ? std::optional(retiring->until) : std::nullopt);
  const DestinationId id{database.integer("SELECT id FROM destinations WHERE name = ?", destination.name).value()};
  database.run("INSERT OR IGNORE INTO progress (destination, frontier) VALUES (?, ?)", id, from);
  database.run(R"(
    INSERT OR REPLACE INTO filters SELECT ?1, ?2, ?3
    WHERE ?3 IS NOT (SELECT filter FROM filters WHERE destination = ?1 ORDER BY from_seq DESC LIMIT 1))",
               id, from, filter.text());
  database.run(R"(
    DELETE FROM filters WHERE destination = ?1 AND from_seq < (
      SELECT max(from_seq) FROM filters WHERE destination = ?1 AND from_seq <= (SELECT min(seq) FROM outbox)))",
               id);
  return id;
}

void delete_destination(Database& database, DestinationId destination) {
  database.run("DELETE FROM destinations WHERE id = ?", destination);
}

std::vector<Backfill> load_backfills(Database& database) {
  std::vector<Backfill> backfills;
  Rows rows = database.query(
      "SELECT destination, collection, record_id, done, total, coalesce(through_seq, ?) FROM backfills", seq_max);
  while (rows.next()) {
    backfills.push_back({DestinationId{rows.integer(0)},
                         {rows.string(1), rows.string(2)},
                         rows.integer(3),
                         rows.integer(4),
                         Seq{rows.integer(5)}});
  }
  return backfills;
}

void save_backfill(Database& database, const Backfill& backfill) {
  database.run("INSERT OR REPLACE INTO backfills SELECT id, ?2, ?3, ?4, ?5, ?6 FROM destinations WHERE id = ?1",
               backfill.destination, backfill.position.collection, backfill.position.id, backfill.done, backfill.total,
               backfill.through);
}

void delete_backfill(Database& database, DestinationId destination) {
  database.run("DELETE FROM backfills WHERE destination = ?", destination);
}

}  // namespace outboxd
