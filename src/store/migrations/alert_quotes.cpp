#include "store/migrations/alert_quotes.hpp"

#include "base/problem.hpp"
#include "json/writer.hpp"
#include "store/migrations.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {

std::vector<Seq> find_quoting_alerts(Database& database) {
  constexpr std::int64_t first_format_without_quotes = 10;
  std::vector<Seq> events;
  if (checked_version(database) >= first_format_without_quotes) return events;
  try {
    Rows rows = database.query(
        "SELECT seq FROM outbox WHERE type GLOB 'outboxd.alert.*' AND subject GLOB 'outboxd/destination_failing/*'");
    while (rows.next()) events.push_back(Seq{rows.integer(0)});
  } catch (const Problem&) {
    // A damaged page must not stop the start, after which it is repaired.
  }
  return events;
}

void unquote_alerts(Database& database, const std::vector<Seq>& events) {
  for (const Seq seq : events) {
    auto row = EntryRow::find(database, seq);
    if (!row || !row->is_sound()) continue;
    const JsonView data = row->entry.event.data();
    const std::string_view quoting = data["detail"].text();
    const std::string plain = JsonWriter().value(data["destination"].string() + " is failing").take();
    const std::int64_t change = std::ssize(plain) - std::ssize(quoting);
    std::string& body = row->entry.event.body;
    body.replace(static_cast<std::size_t>(quoting.data() - body.data()), quoting.size(), plain);
    database.run("UPDATE outbox SET body = ?, bytes = bytes + ?, checksum = ? WHERE seq = ?", body, change,
                 checksum_of(row->entry), seq);
    write_counter(database, "events_bytes", read_counter(database, "events_bytes") + change);
  }
}

}  // namespace outboxd
