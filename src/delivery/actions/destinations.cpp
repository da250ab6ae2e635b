#include "delivery/actions/destinations.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "delivery/actions/mirror_change.hpp"
#include "delivery/backfill.hpp"
#include "delivery/dispatcher.hpp"
#include "delivery/progress_saver.hpp"
#include "delivery/roster.hpp"
#include "model/limits.hpp"
#include "model/secrets.hpp"
#include "store/tables/deleted_destinations.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

const std::string left_the_file = "It was taken out of the configuration file";

void refuse_if_from_file(const LaneState& lane) {
  if (!lane.destination().from_file) return;
  throw Problem(code::managed_by_file, fmt::format("The destination {} is set in the configuration file", lane.name()),
                "Change it there, and reload the server with SIGHUP.");
}

void refuse_another_kind(const LaneState& lane, const Kind& kind) {
  if (&kind == lane.destination().kind) return;
  throw Problem(code::destination_conflict,
                fmt::format("The destination {} is of kind {}, and a kind cannot change", lane.name(),
                            lane.destination().traits().name),
                "Delete it first, or use another name.");
}

void refuse_one_more_than(std::size_t count) {
  if (count < limits::destinations_max) return;
  throw Problem(code::too_many_destinations,
                fmt::format("A box has at most {} destinations", limits::destinations_max));
}

void refuse_new_ordering(const LaneState& lane) {
  if (lane.tally.pending + lane.tally.delayed == 0) return;
  throw Problem(code::destination_conflict,
                fmt::format("The ordering of {} cannot change while it has a backlog", lane.name()),
                "Wait for the backlog to drain, or discard it.");
}

void refuse_to_give_up_more(const LaneState& lane, std::int64_t at_most) {
  const std::int64_t owed = lane.tally.pending + lane.tally.delayed;
  if (owed + lane.dead <= at_most) return;
  throw Problem(
      code::destination_conflict,
      fmt::format("The destination {} was not deleted: it has {} and {}, which is more than {}", lane.name(),
                  counted(owed, "pending delivery", "pending deliveries"), counted(lane.dead, "dead letter"), at_most),
      "Raise at_most, or leave it out to give up whatever there is.");
}

JsonText with_secret(const JsonText& spec, const std::string& secret) {
  return merge_patch(spec.view(), json_object("secret", secret).view());
}

}  // namespace

PutResult Destinations::put(const std::string& name, JsonView spec, std::optional<std::int64_t> at_most) {
  check_name("destination", name);
  const Lock lock(mutex_);
  const auto lane = view_.find_lane(name);
  if (lane) refuse_if_from_file(*lane);
  const Kind& kind = kind_of(spec, kinds_);
  if (lane) refuse_another_kind(*lane, kind);

  PutResult result{.created = !lane};
  const JsonView stored = lane ? lane->destination().fields.view() : JsonView::trusted("{}");
  JsonText whole = restore_secrets(kind.traits(), spec, stored);
  if (kind.traits().signs && whole.view()["secret"].is(JsonType::null)) {
    if (!lane) result.new_secret = make_signing_secret(random_);
    whole = with_secret(whole, result.new_secret.value_or(stored["secret"].string()));
  }
  Destination destination = Destination::read(name, whole.view(), kinds_);
  if (lane) refuse_to_delete_more(store_, lane->destination(), destination, at_most);
  if (lane && stored["secret"].text() == destination.fields.view()["secret"].text()) {
    destination.retiring = lane->destination().retiring;
  }
  store_and_apply(lane ? &*lane : nullptr, std::move(destination));
  log::info("{}: {}", name, result.created ? "created" : "replaced");
  return result;
}

void Destinations::remove(const std::string& name, std::optional<std::int64_t> at_most) {
  const Lock lock(mutex_);
  const LaneState lane = view_.lane(name);
  refuse_if_from_file(lane);
  const LaneRoster roster(dispatcher_);
  const auto suspension = steering_.suspend(lane.id());
  if (at_most) refuse_to_give_up_more(fence_and_catch_up(name), *at_most);
  store_.writer().write([&](Transaction& transaction) {
    remember_as_deleted(transaction, lane.id());
    delete_destination(transaction.database(), lane.id());
  });
  roster.remove(lane.id());
  log::info("{}: deleted", name);
}

void Destinations::check_file(const std::vector<Destination>& wanted) const {
  std::size_t count = view_.state().lanes.size();
  for (const Destination& destination : wanted) {
    const auto lane = view_.find_lane(destination.name);
    if (!lane) {
      refuse_one_more_than(count++);
      continue;
    }
    refuse_another_kind(*lane, *destination.kind);
    if (lane->destination().ordering != destination.ordering) refuse_new_ordering(*lane);
    refuse_to_delete_more(store_, lane->destination(), destination, {});
  }
}

void Destinations::reconnect_all() {
  const Lock lock(mutex_);
  for (const LaneState& lane : view_.state().lanes) {
    if (lane.destination().traits().is_local) continue;
    store_and_apply(&lane, lane.destination());
    // Every refusal by the policy names its setting.
    if (lane.last_error.find("egress.") != std::string::npos) steering_.end_waits(lane.id());
  }
}

// A change needs the queue, which a full disk keeps closed. Without one, the box can start all the same.
void Destinations::apply_file(const std::vector<Destination>& wanted) {
  const Lock lock(mutex_);
  check_file(wanted);
  for (const Destination& destination : wanted) apply_from_file(destination);
  for (const LaneState& lane : view_.state().lanes) {
    if (lane.destination().from_file && std::ranges::count(wanted, lane.name(), &Destination::name) == 0) {
      free_from_file(lane);
    }
  }
}

void Destinations::apply_from_file(Destination destination) {
  destination.from_file = true;
  const auto lane = view_.find_lane(destination.name);
  if (!lane || !lane->destination().from_file || lane->destination().spec() != destination.spec()) {
    store_and_apply(lane ? &*lane : nullptr, std::move(destination));
  }
  if (!lane || lane->paused != left_the_file) return;
  steering_.set_paused(lane->id(), "");
  saver_.save();
}

void Destinations::free_from_file(const LaneState& lane) {
  log::warn("{}: paused. {}", lane.name(), left_the_file);
  // The pause is saved first, so that no crash leaves the destination freed but running.
  steering_.set_paused(lane.id(), left_the_file);
  saver_.save();
  Destination freed = lane.destination();
  freed.from_file = false;
  store_and_apply(&lane, std::move(freed));
}

std::string Destinations::rotate_secret(const std::string& name, std::optional<std::string> secret, Duration overlap) {
  if (!secret) secret = make_signing_secret(random_);
  const Lock lock(mutex_);
  const LaneState lane = view_.lane(name);
  refuse_if_from_file(lane);
  const Destination& before = lane.destination();
  if (!before.traits().signs) {
    throw Problem(code::destination_conflict, fmt::format("The destination {} has no signing secret", name));
  }
  const JsonText spec = with_secret(before.spec(), *secret);
  Destination after = Destination::read(name, spec.view(), kinds_);
  after.retiring = {before.fields.view()["secret"].string(), store_.clock().now() + overlap};
  store_and_apply(&lane, std::move(after));
  log::info("{}: secret rotated", name);
  return *secret;
}

void Destinations::store_and_apply(const LaneState* lane, Destination destination) {
  if (lane == nullptr) refuse_one_more_than(view_.state().lanes.size());
  const LaneRoster roster(dispatcher_);
  if (lane != nullptr && lane->destination().ordering != destination.ordering) {
    refuse_new_ordering(fence_and_catch_up(destination.name));
  }
  const bool reconcile = lane != nullptr && needs_reconcile(*lane->target, destination);

  Seq from{};
  std::vector<DatedFilter> filters;
  store_.writer().write([&](Transaction& transaction) {
    Database& database = transaction.database();
    // The relay must pass no later entry before it knows the new filter.
    dispatcher_.fence_relay(transaction.last_seq());
    from = next(transaction.last_seq());
    const StoredDestination stored{
        {}, destination.name, destination.spec(), destination.from_file, destination.retiring};
    destination.id =
        save_destination(database, seal_secrets(stored, store_.keys()), destination.filter.to_json(), from);
    if (lane == nullptr && destination.backfill) {
      // A mirror takes every later change, so it needs no copy of one. Another kind's filter may pass the change by.
      begin_backfill(transaction, destination, destination.traits().is_mirror ? transaction.last_seq() : seq_max);
    }
    remember_change(transaction, lane != nullptr ? lane->target.get() : nullptr, destination);
    if (reconcile) save_note(database, destination.id, {lane_note::reconcile, "changed"});
    filters = load_filters(database, destination.id);
  });
  auto intake = std::make_shared<const Intake>(std::move(destination), std::move(filters));
  if (lane == nullptr) {
    roster.add(std::move(intake), from);
  } else {
    roster.reconfigure(std::move(intake), reconcile);
  }
}

LaneState Destinations::fence_and_catch_up(const std::string& name) {
  const Seq last = store_.writer().last_seq();
  dispatcher_.fence_relay(last);
  dispatcher_.catch_up(last);
  return view_.lane(name);
}

}  // namespace outboxd
