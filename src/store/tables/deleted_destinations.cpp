#include "store/tables/deleted_destinations.hpp"

#include "model/limits.hpp"

namespace outboxd {

void remember_as_deleted(Transaction& transaction, DestinationId destination) {
  Database& database = transaction.database();
  database.run(R"(
    INSERT INTO deleted_destinations
    SELECT id, from_seq, filter, name, ?2, ?3 FROM filters JOIN destinations ON id = destination WHERE id = ?1)",
               destination, transaction.last_seq(), transaction.wall());
  database.run(R"(
    DELETE FROM deleted_destinations WHERE id NOT IN (
      SELECT id FROM deleted_destinations WHERE last_seq >= (SELECT min(seq) FROM outbox)
      GROUP BY id ORDER BY last_seq DESC, id DESC LIMIT ?))",
               static_cast<std::int64_t>(limits::destinations_max));
}

std::vector<DeletedDestination> deleted_since(Database& database, Seq entry) {
  std::vector<DeletedDestination> deleted;
  Rows rows = database.query(R"(
    SELECT id, name, deleted_at,
           (SELECT filter FROM deleted_destinations WHERE id = d.id AND from_seq <= ?1 ORDER BY from_seq DESC LIMIT 1)
    FROM deleted_destinations d WHERE last_seq >= ?1 GROUP BY id ORDER BY name, id)",
                             entry);
  while (rows.next()) {
    deleted.push_back({DestinationId{rows.integer(0)}, rows.string(1), rows.wall_time(2)});
    if (!rows.is_null(3)) deleted.back().filter = Filter::from_json(JsonView::trusted(rows.text(3)));
  }
  return deleted;
}

}  // namespace outboxd
