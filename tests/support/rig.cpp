#include "support/rig.hpp"

#include <algorithm>

#include "model/mirror.hpp"
#include "repair/opening.hpp"
#include "sinks/outboxd/kind.hpp"
#include "sinks/pull/kind.hpp"
#include "sinks/search/kind.hpp"
#include "store/tables/outbox.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {

Rig::Rig(EngineSettings settings, bool with_search, std::uint64_t seed)
    : random(seed), settings(settings), page_bytes_(seed % 4 == 0 ? large_page_bytes : small_page_bytes) {
  this->settings.dispatch.queue_env = disk.rocksdb_env();
  start();
  if (!with_search) engine->destinations().remove("search");
}

Rig::~Rig() { stop(Stop::kill); }

void Rig::destination(const std::string& name, const std::string& fields) {
  engine->destinations().put(
      name, merge_patch(JsonView::trusted(R"({"kind":"scripted"})"), JsonText::parse(fields).view()).view());
}

Seq Rig::put(const std::string& subject) {
  const JsonText data = json_object("text", "version" + std::to_string(++versions_));
  return write(store->writer(), {.ops = {Op{.key = RecordKey::of_subject(subject), .data = data.view()}}}).front().seq;
}

void Rig::remove(const std::string& subject) {
  write(store->writer(), {.ops = {Op{.verb = Op::Verb::remove, .key = RecordKey::of_subject(subject)}}});
}

void Rig::put_many(int count, int subjects) {
  for (int done = 0; done < count;) {
    std::list<JsonText> data;
    WriteRequest request;
    for (; done < count && request.ops.size() < 1000; ++done) {
      request.ops.push_back({.key = {"things", std::to_string(done % subjects)},
                             .data = data.emplace_back(json_object("n", ++versions_)).view()});
    }
    write(store->writer(), request);
  }
}

Duration Rig::run_until_idle() {
  for (;;) {
    const int sends = receiver.sends + mirror_servers.requests;
    const Duration idle = dispatcher().step();
    if (is_index_busy()) {
      dispatcher().bell().sleep_at_most(1s);
    } else if (idle > 0ms && receiver.sends + mirror_servers.requests == sends) {
      return idle;
    }
  }
}

bool Rig::is_index_busy() {
  const auto lane = view().find_lane("search");
  return lane && lane->in_flight > 0;
}

void Rig::run_for(Duration duration, Duties duties) {
  for (const Duration end = clock.steady() + duration;;) {
    if (duties == Duties::all) {
      run_until_idle();
      engine->repair();
      // On a full disk a duty throws, and its thread would try again later.
      problem_code([&] { engine->keep_house(); });
      problem_code([&] { engine->backfill(); });
      engine->reconciler().join();
    }
    const Duration idle = run_until_idle();
    if (clock.steady() == end) return;
    clock.advance(std::min(idle, end - clock.steady()));
  }
}

void Rig::prune() {
  // Twice, since what one sweep passes over is looked at by the next.
  for (int sweep = 0; sweep < 2; ++sweep) {
    while (engine->prune() == 0ms) {
    }
  }
}

void Rig::scrub() {
  clock.jump_wall(settings.scrub_every);
  engine->begin_scrub();
  do {
    engine->scrub();
  } while (engine->is_scrubbing());
}

void Rig::stop_as_it_is() {
  disk.cut_power();
  stop(Stop::kill);
  disk.end_cut();
}

void Rig::stop(Stop how) {
  if (how == Stop::clean) engine->stop(0s);
  if (how == Stop::power_cut) disk.cut_power();
  engine.reset();
  store.reset();
  receiver.held.clear();
  if (how == Stop::power_cut) disk.restore_power();
}

void Rig::start() {
  const DiskSettings space{.ballast_bytes = 4 * kib,
                           .measure_free = [this] { return measure_free ? measure_free() : free_bytes.load(); }};
  const StoreSettings stored{
      .folder = folder, .source = "box", .disk = space, .vfs = disk.sqlite_vfs(), .page_bytes = page_bytes_};
  make_fit_to_open(stored, clock.wall());
  store = std::make_unique<Store>(stored, clock, random);
  const auto carry_up = [this](const HttpRequest& request, const std::function<void(HttpReply)>& done) {
    done(head_office(request));
    return Network::Cancel([] {});
  };
  const Kinds kinds{make_scripted_kind(receiver, false),
                    make_scripted_kind(receiver, true),
                    make_local_rest_kind(mirror_servers),
                    make_versioned_kind(mirror_servers),
                    make_search_kind(folder.search(), disk.sqlite_vfs()),
                    make_pull_kind(),
                    std::make_shared<OutboxdKind>(carry_up)};
  engine = std::make_unique<Engine>(*store, kinds, random, settings);
  engine->finish_opening();
}

void Rig::restart(Stop how) {
  stop(how);
  start();
}

void Rig::lose_queue() {
  stop(Stop::kill);
  remove_path(folder.queue());
  start();
}

LaneStatus Rig::lane(const std::string& name) {
  const Status now = status();
  LaneStatus lane = *std::ranges::find(now.lanes, name, &LaneStatus::name);
  // A test may keep this across a restart, and a sink must not outlive its kind.
  lane.target.reset();
  return lane;
}

DeliveryTrace Rig::trace(Seq event) {
  const Entry entry = find_entry(*store->readers().for_api(), event).value();
  return engine->tracer().trace(entry).at(0);
}

bool Rig::has_alert(const std::string& name) {
  return std::ranges::count(engine->alerts().evaluate(status()), name, &Alert::name) > 0;
}

std::vector<std::string> Rig::search(const std::string& words) {
  std::vector<std::string> subjects;
  for (const SearchHit& hit : view().lane("search").target->sink->mirror()->search({.text = words, .limit = 1000})) {
    subjects.push_back(hit.key.subject());
  }
  return subjects;
}

}  // namespace outboxd::test
