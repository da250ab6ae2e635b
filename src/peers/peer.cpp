#include "peers/peer.hpp"

namespace outboxd {
namespace {

/// Null for a row that damage has made unreadable, which only makes the peer new again.
JsonText parsed(std::string_view text) try { return JsonText::parse(text); } catch (const Problem&) {
  return {};
}

std::optional<Instant> instant_in(JsonView value) {
  const auto count = value.integer();
  return count ? std::optional(Instant(Duration(*count))) : std::nullopt;
}

}  // namespace

std::optional<Peer> find_peer(Database& database, const std::string& name) {
  Rows rows = database.query("SELECT state FROM peers WHERE name = ?", name);
  if (!rows.next()) return std::nullopt;
  const JsonText json = parsed(rows.text(0));
  const JsonView state = json.view();
  try {
    return Peer{.holder = up::Caller::read(Fields(state["holder"])),
                .reached = Seq{state["reached"].integer().value_or(0)},
                .rival = state["rival"].string(),
                .salt = state["salt"].string(),
                .batches = state["batches"].integer().value_or(0)};
  } catch (const Problem&) {
    return std::nullopt;
  }
}

void save_peer(Database& database, const std::string& name, const Peer& peer) {
  JsonWriter out;
  out.begin_object().field("holder", peer.holder.to_json()).field("reached", peer.reached).field("rival", peer.rival);
  out.field("salt", peer.salt).field("batches", peer.batches).end_object();
  database.run("INSERT INTO peers VALUES (?1, ?2, '{}') ON CONFLICT DO UPDATE SET state = ?2", name, out.take());
}

std::map<std::string, PeerSighting> load_sightings(Database& database, Instant otherwise) {
  std::map<std::string, PeerSighting> sightings;
  for (Rows rows = database.query("SELECT name, sighting FROM peers"); rows.next();) {
    const JsonText json = parsed(rows.text(1));
    const JsonView saved = json.view();
    sightings[rows.string(0)] = {instant_in(saved["seen"]).value_or(otherwise), instant_in(saved["reported"]),
                                 JsonText(saved["report"])};
  }
  return sightings;
}

void save_sighting(Database& database, const std::string& name, const PeerSighting& sighting) {
  JsonWriter out;
  out.begin_object().field("seen", millis(sighting.seen));
  if (sighting.reported) out.field("reported", millis(*sighting.reported)).field("report", sighting.report);
  database.run("UPDATE peers SET sighting = ? WHERE name = ?", out.end_object().take(), name);
}

}  // namespace outboxd
