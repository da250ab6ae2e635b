// The fleet, and what its boxes ask of this one.
#include "api/routes.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/zstd.hpp"
#include "http/preconditions.hpp"
#include "peers/batch.hpp"
#include "peers/holdings.hpp"
#include "peers/report.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

const SegmentParameter peer_name({.name = "name", .help = "That of the peer's token"});
const HeaderParameter accept_encoding({.name = "Accept-Encoding", .help = "With `zstd`, a long answer is compressed"});

constexpr std::size_t report_bytes_max = 64 * kib;

/// The bodies' budget counts them as they came, so this bounds how many are unpacked at once.
class Turns {
 public:
  /// Waits for one, which lasts as long as the result.
  std::shared_ptr<void> take() EXCLUDES(mutex_) {
    const Lock lock(mutex_);
    freed_.wait(mutex_, [this]() REQUIRES(mutex_) { return free_ > 0; });
    --free_;
    return {this, [](Turns* self) { self->give_back(); }};
  }

 private:
  void give_back() EXCLUDES(mutex_) {
    const Lock lock(mutex_);
    ++free_;
    freed_.notify_one();
  }

  Mutex mutex_;
  Condition freed_;
  int free_ GUARDED_BY(mutex_) = 4;
};

void write_peer(JsonWriter& out, const PeerStatus& peer, const Timeline& timeline) {
  const PeerSighting& sighting = peer.sighting;
  out.begin_object().field("name", peer.name).field("last_seen", timeline.wall_at(sighting.seen));
  out.field("silent", peer.is_silent).field("conflict", peer.conflict);
  out.field("reported_at", sighting.reported ? std::optional(timeline.wall_at(*sighting.reported)) : std::nullopt);
  out.members_of(checked_report(Fields(sighting.reported ? sighting.report.view() : JsonView::trusted("{}"))).view());
}

Reply list(Api& api, const Call& call) {
  std::map<std::string, std::vector<std::string>> collections;
  {
    const auto database = api.store.readers().for_api();
    for (Rows rows = database->query("SELECT peer, collection FROM peer_collections"); rows.next();) {
      collections[rows.string(0)].push_back(rows.string(1));
    }
  }
  const auto timeline = api.store.clock().read().timeline;
  Page page(call.limit());
  api.peers.scan(call.cursor().value_or(""), [&](const PeerStatus& peer) {
    JsonWriter* item = page.add(peer.name);
    if (item == nullptr) return false;
    write_peer(*item, peer, *timeline);
    item->field("collections", collections[peer.name]).end_object();
    return true;
  });
  return page.reply();
}

std::optional<PeerStatus> status_of(const Peers& peers, const std::string& name) {
  std::optional<PeerStatus> found;
  peers.scan("", [&](const PeerStatus& peer) {
    if (peer.name == name) found = peer;
    return peer.name < name;
  });
  return found;
}

/// Changes with what a decision to forget rests on: which box holds the token, and whether it is silent or in conflict.
std::string tag_of(Database& database, const PeerStatus& peer) {
  constexpr std::size_t tag_bytes = 12;
  const std::string run = find_peer(database, peer.name).value_or(Peer()).holder.run;
  return hex_encode(sha256({run, peer.is_silent ? "1" : "0", peer.conflict ? "1" : "0"}).substr(0, tag_bytes));
}

Reply show(Api& api, const Call& call) {
  const auto peer = status_of(api.peers, call.get(peer_name));
  if (!peer) throw Problem(code::not_found, "There is no peer named " + quote(call.get(peer_name)));
  JsonWriter out;
  write_peer(out, *peer, *api.store.clock().read().timeline);
  const auto database = api.store.readers().for_api();
  std::vector<std::string> collections;
  for (Rows rows = database->query("SELECT collection FROM peer_collections WHERE peer = ?", peer->name);
       rows.next();) {
    collections.push_back(rows.string(0));
  }
  // The tag leaves out the report, so no cache may answer by it.
  return {.body = out.field("collections", collections).end_object().take(),
          .headers = {{"ETag", '"' + tag_of(*database, *peer) + '"'}, {"Cache-Control", "no-store"}}};
}

Reply forget(Api& api, const Call& call) {
  if (const auto peer = status_of(api.peers, call.get(peer_name))) {
    check_preconditions_on_tag(call.request, tag_of(*api.store.readers().for_api(), *peer));
  } else {
    check_preconditions(call.request, false);
  }
  api.peers.forget(call.get(peer_name));
  return Reply::json(json_object("forgotten", true));
}

Reply take_report(Api& api, Call& call) {
  std::string body = call.request.read_body(report_bytes_max, code::body_too_large, "A report");
  const auto serve = [&](const Visit& visit, JsonWriter& /*out*/) { api.peers.take_report(visit); };
  Reply reply =
      Reply::json(api.peers.answer(call.rights(), up::unpack(std::move(body), report_bytes_max).view(), serve));
  reply.is_poll = true;
  return reply;
}

Reply serve_mirror(Api& api, Call& call, Turns& turns, const Peers::Serve& serve) {
  std::string body = call.request.read_body(up::body_bytes_max, code::body_too_large, "A peer's request");
  const auto turn = turns.take();
  Reply reply = Reply::json(api.peers.answer(call.rights(), up::unpack(std::move(body)).view(), serve));
  if (reply.body.size() >= up::packed_from_bytes && call.get(accept_encoding).value_or("").starts_with("zstd")) {
    reply.body = zstd_pack(reply.body);
    reply.headers.emplace_back("Content-Encoding", "zstd");
  }
  // A chain has more shops than a server has connections.
  reply.is_poll = true;
  return reply;
}

}  // namespace

void add_peer_routes(Router& router, Api& api) {
  router.add(
      {"GET", "/v1/peers", Scope::read, {param::limit, param::cursor}, [&api](Call& call) { return list(api, call); }});
  router.add({"GET", "/v1/peers/{name}", Scope::read, {peer_name}, [&api](Call& call) { return show(api, call); }});
  router.add({"DELETE",
              "/v1/peers/{name}",
              Scope::admin,
              {peer_name, param::if_match},
              [&api](Call& call) { return forget(api, call); },
              true});
  router.add_for_narrow_tokens(
      {"POST", "/v1/peers", Scope::read, {}, [&api](Call& call) { return take_report(api, call); }});

  const auto turns = std::make_shared<Turns>();
  const auto add = [&](std::string_view path, const Peers::Serve& serve) {
    router.add_for_narrow_tokens({"POST", path, Scope::write, {accept_encoding}, [&api, turns, serve](Call& call) {
                                    return serve_mirror(api, call, *turns, serve);
                                  }});
  };
  add("/v1/mirror/batch", [&api](Visit& visit, JsonWriter& out) { store_batch(api.store, api.eraser, visit, out); });
  add("/v1/mirror/versions", [&api](Visit& visit, JsonWriter& out) { list_versions(api.store, visit, out); });
  add("/v1/mirror/records", [&api](Visit& visit, JsonWriter& out) { fetch_copies(api.store, visit, out); });
}

}  // namespace outboxd
