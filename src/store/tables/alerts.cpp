#include "store/tables/alerts.hpp"

#include "json/writer.hpp"

namespace outboxd {

std::pair<std::string, std::string> Alert::about() const {
  const auto colon = destination.find(':');
  if (colon == std::string::npos) return {destination.empty() ? "" : "destination", destination};
  return {destination.substr(0, colon), destination.substr(colon + 1)};
}

JsonText Alert::to_json() const {
  const auto [what, which] = about();
  JsonWriter out;
  out.begin_object().field("name", name);
  if (what != "destination") out.field("destination", std::nullopt);
  if (!what.empty()) out.field(what, which);
  return out.field("detail", detail).field("since", since).end_object().take_json();
}

std::vector<Alert> load_announced_alerts(Database& database) {
  std::vector<Alert> alerts;
  Rows rows = database.query("SELECT name, destination, detail, since FROM alerts");
  while (rows.next()) alerts.push_back({rows.string(0), rows.string(1), rows.string(2), rows.wall_time(3)});
  return alerts;
}

void announce_alert(Transaction& transaction, const Alert& alert, bool raised) {
  Database& database = transaction.database();
  if (raised) {
    database.run("INSERT OR REPLACE INTO alerts VALUES (?, ?, ?, ?)", alert.name, alert.destination, alert.detail,
                 alert.since);
  } else {
    database.run("DELETE FROM alerts WHERE name = ? AND destination = ?", alert.name, alert.destination);
  }
  // With a subject, "cleared" never overtakes its "raised".
  const std::string subject = "outboxd/" + alert.name + (alert.destination.empty() ? "" : "/") + alert.about().second;
  transaction.append(
      {raised ? "outboxd.alert.raised" : "outboxd.alert.cleared", subject, false, alert.to_json().view()});
}

bool is_alert_about(const Event& event, std::string_view destination) {
  if (!event.type.starts_with("outboxd.alert.")) return false;
  const JsonView about = event.data()["destination"];
  return about.is(JsonType::string) && about.string() == destination;
}

}  // namespace outboxd
