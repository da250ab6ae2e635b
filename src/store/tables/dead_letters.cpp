#include "store/tables/dead_letters.hpp"

#include <set>

#include "store/checksums/checked_tables.hpp"
#include "store/tables/progress.hpp"

namespace outboxd {

void scan_dead_letters(Database& database, const DeadLetterFilter& filter, std::int64_t first, std::int64_t last,
                       const std::function<bool(StoredDeadLetter)>& visit) {
  const CheckedTable& table = *find_checked_table("dead_letters");
  Rows rows = database.query(R"(
    SELECT l.*, name
    FROM dead_letters l CROSS JOIN destinations d ON d.id = destination
    WHERE l.id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR name = ?3) AND (?4 IS NULL OR last_error = ?4) ORDER BY l.id)",
                             first, last, filter.destination, filter.last_error);
  while (rows.next()) {
    require_sound(database, table, rows, 1);
    DeadLetter letter{Seq{rows.integer(2)}, Seq{rows.integer(4)}, rows.string(5), static_cast<int>(rows.integer(6)),
                      rows.string(7),       rows.wall_time(8),    rows.string(9)};
    if (!visit({rows.integer(0), DestinationId{rows.integer(1)}, rows.string(rows.columns() - 1), Seq{rows.integer(3)},
                std::move(letter), rows.string(10), rows.integer(11) != 0})) {
      return;
    }
  }
}

std::int64_t last_dead_letter_id(Database& database) {
  return database.integer("SELECT max(id) FROM dead_letters").value_or(0);
}

bool is_dead(Database& database, DestinationId destination, Seq event, Seq entry) {
  return database
      .integer("SELECT 1 FROM dead_letters WHERE event_seq = ? AND destination = ? AND entry_seq = ?", event,
               destination, entry)
      .has_value();
}

bool died_with_another(Database& database, DestinationId destination, const std::string& group, Seq seq) {
  return database
      .integer(
          "SELECT 1 FROM dead_letters WHERE destination = ? AND group_key = ? AND ? BETWEEN entry_seq AND through_seq",
          destination, group, seq)
      .has_value();
}

void redrive_dead_letter(Transaction& transaction, const StoredDeadLetter& stored) {
  transaction.database().run("DELETE FROM dead_letters WHERE id = ?", stored.id);
  // The new entry may be pruned before this one, which must not then pass for delivered.
  save_settled(transaction.database(), stored.destination, {stored.letter.entry, true, Drop::redriven});
  transaction.append_again(stored.event, stored.destination, stored.letter.sink_state);
}

void discard_dead_letter(Transaction& transaction, const StoredDeadLetter& stored, Drop why) {
  transaction.database().run("DELETE FROM dead_letters WHERE id = ?", stored.id);
  save_settled(transaction.database(), stored.destination, {stored.letter.entry, true, why, stored.letter.through});
}

void discard_erased_dead_letters(Transaction& transaction, Seq event) {
  Database& database = transaction.database();
  std::set<DestinationId> unaware;
  for (Rows rows = database.query(R"(
         SELECT destination, entry_seq, through_seq,
                EXISTS (SELECT 1 FROM erasures e WHERE e.subject = l.subject AND seq > event_seq AND seq <= through_seq)
         FROM dead_letters l WHERE event_seq = ?)",
                                  event);
       rows.next();) {
    const DestinationId destination{rows.integer(0)};
    save_settled(database, destination, {Seq{rows.integer(1)}, true, Drop::erased, Seq{rows.integer(2)}});
    if (rows.integer(3) != 0) unaware.insert(destination);
  }
  database.run("DELETE FROM dead_letters WHERE event_seq = ?", event);
  for (const DestinationId mirror : unaware) transaction.append_again(event, mirror);
}

void supersede_dead_letters(Database& database, DestinationId destination, std::string_view subject, Seq event) {
  database.run(
      "UPDATE dead_letters SET superseded = 1 WHERE destination = ? AND subject = ? AND event_seq < ? AND NOT "
      "superseded",
      destination, subject, event);
}

std::vector<DeadLetterCause> dead_letter_causes(Database& database, std::int64_t limit) {
  std::vector<DeadLetterCause> causes;
  Rows rows = database.query(R"(
    SELECT name, last_error, count(*), max(dead_at) FROM dead_letters JOIN destinations d ON d.id = destination
    GROUP BY destination, last_error ORDER BY 3 DESC, 1, 2 LIMIT ?)",
                             limit);
  while (rows.next()) causes.push_back({rows.string(0), rows.string(1), rows.integer(2), rows.wall_time(3)});
  return causes;
}

}  // namespace outboxd
