#include "admin/destinations.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "domain/limits.hpp"
#include "domain/secrets.hpp"
#include "maintenance/backfill.hpp"
#include "store/progress.hpp"

namespace outboxd {
namespace {

const std::string left_the_file = "It was taken out of the configuration file";

void refuse_if_from_file(const Lane& lane) {
  if (!lane.destination().from_file) return;
  throw Problem(code::managed_by_file, fmt::format("The destination {} is set in the configuration file", lane.name()),
                "Change it there, and restart.");
}

void refuse_another_kind(const Lane& lane, const Kind& kind) {
  if (&kind == lane.destination().kind) return;
  throw Problem(code::destination_conflict,
                fmt::format("The destination {} is of kind {}, and a kind cannot change", lane.name(),
                            lane.destination().traits().name),
                "Delete it first, or use another name.");
}

JsonText with_secret(const JsonText& spec, const std::string& secret) {
  return merge_patch(spec.view(), json_object("secret", secret).view());
}

bool needs_reconcile(const Destination& before, const Destination& after) {
  const auto moved = [&](std::string_view field) {
    return before.fields.view()[field].text() != after.fields.view()[field].text();
  };
  return after.traits().is_index && (before.filter.to_json() != after.filter.to_json() ||
                                     std::ranges::any_of(after.traits().address_fields, moved));
}

/// Commits under the dispatcher's lock, so that the relay passes no entry before it knows the new filter.
void store_and_apply(Dispatcher& dispatcher, Lanes& lanes, Queue& queue, Destination destination) {
  Lane* lane = lanes.find(destination.name);
  if (lane == nullptr && lanes.size() >= limits::destinations_max) {
    throw Problem(code::too_many_destinations,
                  fmt::format("A box has at most {} destinations", limits::destinations_max));
  }
  if (lane != nullptr && lane->destination().ordering != destination.ordering) {
    dispatcher.catch_up();
    if (lane->tally().pending > 0) {
      throw Problem(code::destination_conflict,
                    fmt::format("The ordering of {} cannot change while it has a backlog", lane->name()),
                    "Wait for the backlog to drain, or discard it.");
    }
  }
  const bool reconcile = lane != nullptr && needs_reconcile(lane->destination(), destination);
  const auto reader = dispatcher.store().readers().for_api();
  Seq from{};
  dispatcher.store().writer().write([&](Transaction& transaction) {
    Database& database = transaction.database();
    from = next(transaction.last_seq());
    const StoredDestination stored{
        {}, destination.name, destination.spec(), destination.from_file, destination.retiring};
    destination.id = save_destination(database, stored, destination.filter.to_json(), from);
    if (lane == nullptr && destination.backfill) begin_backfill(transaction, destination);
    if (reconcile) save_note(database, destination.id, {lane_note::reconcile, "changed"});
  });
  if (lane == nullptr) {
    lanes.add(*reader, destination).attach(queue, {destination.id, from});
  } else {
    // A write under the old filter could land after the reconcile has listed the index, and then stay for good.
    if (reconcile) lane->abandon();
    lane->reconfigure(destination, load_filters(*reader, destination.id));
    if (reconcile) lane->ask_for_reconcile();
  }
}

bool is_as_in_file(const Lane& lane, const Destination& wanted) {
  return lane.destination().from_file && lane.destination().spec() == wanted.spec();
}

bool matches_file(const Lanes& lanes, const std::vector<Destination>& wanted) {
  const auto from_file = std::ranges::count_if(lanes, [](const auto& lane) { return lane->destination().from_file; });
  return from_file == std::ssize(wanted) && std::ranges::all_of(wanted, [&](const Destination& destination) {
           const Lane* lane = lanes.find(destination.name);
           return lane != nullptr && is_as_in_file(*lane, destination) && lane->paused() != left_the_file;
         });
}

void apply_from_file(Dispatcher& dispatcher, Lanes& lanes, Queue& queue, Destination destination) {
  destination.from_file = true;
  if (Lane* lane = lanes.find(destination.name)) {
    refuse_another_kind(*lane, *destination.kind);
    if (lane->paused() == left_the_file) lane->set_paused("");
    if (is_as_in_file(*lane, destination)) return;
  }
  store_and_apply(dispatcher, lanes, queue, std::move(destination));
}

}  // namespace

PutResult put_destination(Dispatcher& dispatcher, const std::string& name, JsonView spec) {
  check_name("destination", name);
  PutResult result;
  dispatcher.change([&](Lanes& lanes, Queue& queue) {
    const Lane* lane = lanes.find(name);
    if (lane != nullptr) refuse_if_from_file(*lane);
    const Kind& kind = kind_of(spec, dispatcher.kinds());
    if (lane != nullptr) refuse_another_kind(*lane, kind);

    const JsonView stored = lane != nullptr ? lane->destination().fields.view() : JsonView::trusted("{}");
    JsonText whole = restore_secrets(kind.traits(), spec, stored);
    if (kind.traits().signs && whole.view()["secret"].is(JsonType::null)) {
      if (lane == nullptr) result.new_secret = make_signing_secret(dispatcher.random());
      whole = with_secret(whole, result.new_secret.value_or(stored["secret"].string()));
    }
    Destination destination = Destination::read(name, whole.view(), dispatcher.kinds());
    if (lane != nullptr && stored["secret"].text() == destination.fields.view()["secret"].text()) {
      destination.retiring = lane->destination().retiring;
    }
    result.created = lane == nullptr;
    store_and_apply(dispatcher, lanes, queue, std::move(destination));
  });
  log::info("{}: {}", name, result.created ? "created" : "replaced");
  return result;
}

void delete_destination(Dispatcher& dispatcher, const std::string& name) {
  dispatcher.change([&](Lanes& lanes, Queue& queue) {
    const Lane& lane = lanes.named(name);
    refuse_if_from_file(lane);
    const DestinationId id = lane.id();
    dispatcher.store().writer().write(
        [&](Transaction& transaction) { delete_destination(transaction.database(), id); });
    const auto outlet = lane.outlet();
    lanes.remove(lane);
    outlet->sink->forget();
    queue.drop_backlog(id);
  });
  log::info("{}: deleted", name);
}

void apply_file_destinations(Dispatcher& dispatcher, const std::vector<Destination>& wanted) {
  // A change needs the queue, which a full disk keeps closed. Without one, the box can start all the same.
  bool matches = false;
  dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) { matches = matches_file(lanes, wanted); });
  if (matches) return;
  dispatcher.change([&](Lanes& lanes, Queue& queue) {
    for (const Destination& destination : wanted) apply_from_file(dispatcher, lanes, queue, destination);
    for (const auto& lane : lanes) {
      if (!lane->destination().from_file || std::ranges::count(wanted, lane->name(), &Destination::name) > 0) continue;
      log::warn("{}: paused. {}", lane->name(), left_the_file);
      // The pause goes to the queue first, so that no crash leaves the destination freed but running.
      lane->set_paused(left_the_file);
      lane->journal_notes();
      queue.commit();
      queue.sync();
      Destination freed = lane->destination();
      freed.from_file = false;
      store_and_apply(dispatcher, lanes, queue, std::move(freed));
    }
  });
}

std::string rotate_secret(Dispatcher& dispatcher, const std::string& name, std::optional<std::string> secret,
                          Duration overlap) {
  if (!secret) secret = make_signing_secret(dispatcher.random());
  dispatcher.change([&](Lanes& lanes, Queue& queue) {
    const Lane& lane = lanes.named(name);
    refuse_if_from_file(lane);
    const Destination& before = lane.destination();
    if (!before.traits().signs) {
      throw Problem(code::destination_conflict, fmt::format("The destination {} has no signing secret", name));
    }
    const JsonText spec = with_secret(before.spec(), *secret);
    Destination after = Destination::read(name, spec.view(), dispatcher.kinds());
    after.retiring = {before.fields.view()["secret"].string(), dispatcher.store().clock().now() + overlap};
    store_and_apply(dispatcher, lanes, queue, std::move(after));
  });
  log::info("{}: secret rotated", name);
  return *secret;
}

}  // namespace outboxd
