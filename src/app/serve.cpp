#include "app/serve.hpp"

#include "api/routes.hpp"
#include "api/source_routes.hpp"
#include "app/config.hpp"
#include "app/control_socket.hpp"
#include "app/key_adoption.hpp"
#include "app/kinds.hpp"
#include "app/private_tmp.hpp"
#include "app/process_limits.hpp"
#include "app/reloader.hpp"
#include "app/signals.hpp"
#include "app/supervision.hpp"
#include "auth/guards.hpp"
#include "collections/queries/queries.hpp"
#include "delivery/actions/destinations.hpp"
#include "delivery/actions/pulls.hpp"
#include "http/start_gate.hpp"
#include "model/limits.hpp"
#include "net/url.hpp"
#include "peers/peers.hpp"
#include "peers/reports.hpp"
#include "repair/opening.hpp"
#include "replica/drill.hpp"
#include "sources/source_limits.hpp"
#include "sources/sources.hpp"
#include "version.h"

namespace outboxd {
namespace {

/// For uploading the last changes when the server stops.
constexpr Duration replica_grace = 3s;

/// Repeats `step` for as long as a full disk stops it, since nobody may be there to start us again.
/// False if we were told to stop meanwhile.
bool wait_for_room(const StopSignals& signals, Supervision& supervision, const std::function<void()>& step) {
  for (bool warned = false;; warned = true) {
    try {
      step();
      return true;
    } catch (const Problem& problem) {
      if (!problem.is(code::disk_full)) throw;
      if (!warned) {
        log::error("{}; waiting for space", problem.what());
        // Or the machine's boot would wait too.
        supervision.ready("Waiting for disk space");
      }
      if (signals.wait_for(1s)) return false;
    }
  }
}

/// The server is of use without it, so a failure is only logged. False if only a full disk is in the way.
bool open_control_socket(std::optional<ControlSocket>& control, const DataFolder& folder, const Router& router) {
  try {
    control.emplace(
        folder, [&router](Request& request) { return router.handle(request, [](const auto&...) { return nullptr; }); });
  } catch (const Problem& problem) {
    log::warn("{}; outboxd token and outboxd reload cannot reach this server", problem.what());
    return !problem.is(code::disk_full);
  }
  return true;
}

Handler guarded(const Router& router, Auth auth, const Tokens& tokens, const Origins& origins) {
  if (auth == Auth::token) return guard_by_token(router, tokens);
  if (auth == Auth::proxy) return guard_by_proxy(router, origins);
  return guard_by_origin(router, origins, is_loopback_host);
}

void greet(const Config& config, const Store& store, const Tokens& tokens) {
  const std::string url = (config.tls ? "https://" : "http://") + config.listen.text();
  log::info("outboxd {} is serving {} as {}", OUTBOXD_VERSION, store.folder().path, store.source());
  if (config.inbox_listen) log::info("Inboxes are also served on {}", config.inbox_listen->text());
  if (config.auth == Auth::token && tokens.empty()) {
    log::warn(
        "Requests need a token, and there is none. Make one with: outboxd token create NAME --scope admin --data-dir "
        "{}",
        store.folder().path);
  }
  fmt::print(
      "outboxd is listening on {0}\nTry: curl -X PUT {0}/v1/records/orders/1001{1} -d "
      "'{{\"item\":\"teapot\",\"total\":12950}}'\n",
      url, config.auth == Auth::token ? " -H \"Authorization: Bearer $OUTBOXD_TOKEN\"" : "");
  (void)std::fflush(stdout);
}

}  // namespace

int serve(const Arguments& arguments) {
  const ServerSignals signals;
  Config config = Config::load(arguments);
  log::configure(config.log_level, config.log_format);
  if (!config.time_zone) log::warn("The system's time zone cannot be read, so UTC is used. Set time_zone");
  set_box_zone(config.time_zone.value_or(Zone()));
  refuse_private_tmp(config);
  Supervision supervision;
  const auto once_there_is_room = [&](const StopSignals& stops, const std::function<void()>& step) {
    return wait_for_room(stops, supervision, step);
  };
  raise_open_files_limit();
  config.store.keys = KeyRing::read(config.key_file);
  if (config.replica) config.replica->require_key(config.store.keys);

  Network network(config.egress);
  const Kinds kinds = all_kinds(network, config.store.folder);
  const auto file_destinations = config.read_destinations(kinds);
  const SourceKinds source_kinds = all_source_kinds(network);
  const auto file_sources = config.read_sources(source_kinds);
  const auto certificate = config.tls ? std::make_unique<Certificate>(*config.tls) : nullptr;
  const TlsContext* tls = certificate ? &certificate->context() : nullptr;
  auto starting = std::make_unique<StartGate>(listen_on(config.listen), tls);
  Descriptor inbox_listener = config.inbox_listen ? listen_on(*config.inbox_listen) : Descriptor();

  std::optional<FolderLock> lock;
  std::optional<Store> store;
  const bool opened = once_there_is_room(signals, [&] {
    if (!lock) lock = FolderLock::take(config.store.folder);
    make_fit_to_open(config.store, system_clock().wall());
    store.emplace(config.store, system_clock(), system_random());
  });
  if (!opened || !once_there_is_room(signals, [&] { adopt_key(*store); })) return 0;
  Engine engine(*store, kinds, system_random(), config.engine);
  if (!once_there_is_room(signals, [&] { engine.destinations().apply_file(file_destinations); })) return 0;
  if (!once_there_is_room(signals, [&] { engine.finish_opening(); })) return 0;
  Collections collections(*store);
  if (!once_there_is_room(signals, [&] { collections.apply_file(config.collections); })) return 0;
  if (!once_there_is_room(signals, [&] { apply_file_events(*store, config.scheduled); })) return 0;
  Sources sources(*store, system_random(), source_kinds, engine.alerts(),
                  [&engine](Seq notice) { engine.eraser().withdraw_through(notice); });
  if (!once_there_is_room(signals, [&] { sources.apply_file(file_sources); })) return 0;
  Peers peers(*store, engine.alerts());
  Reports reports(*store, engine.view(), engine.alerts(), kinds, [&sources] { return followed_boxes(sources); });
  Queries queries(*store, config.query_time_limit);
  Backups backups(*store, engine.saver(), engine.alerts(), config.backup);
  std::optional<Replicator> replicator;
  std::optional<Drill> drill;
  if (config.replica) {
    const auto open = [&](ObjectStore::Stop stop) {
      return open_object_store(
          config.replica->location, [&network] { return network.policy(); }, std::move(stop));
    };
    replicator.emplace(*store, engine.alerts(), system_random(), *config.replica, store->keys(), open);
    drill.emplace(*store, engine.alerts(), *replicator, *config.replica, config.key_file, open);
  } else if (!once_there_is_room(signals, [&] { Replicator::switch_off(*store); })) {
    return 0;
  }
  reports.start();
  engine.start();
  if (replicator) replicator->start();
  if (drill) drill->start();
  backups.start();
  collections.start();
  sources.start();
  peers.start();

  Pulls pulls(*store, system_random(), engine.dispatcher());
  Api api{
      .store = *store,
      .random = system_random(),
      .collections = collections,
      .queries = queries,
      .deliveries = engine.view(),
      .saver = engine.saver(),
      .destinations = engine.destinations(),
      .controls = engine.controls(),
      .pulls = pulls,
      .resender = engine.resender(),
      .tracer = engine.tracer(),
      .waiters = engine.waiters(),
      .reconciler = engine.reconciler(),
      .eraser = engine.eraser(),
      .backups = backups,
      .replicator = replicator ? &*replicator : nullptr,
      .drill = drill ? &*drill : nullptr,
      .alerts = engine.alerts(),
      .sources = sources,
      .activity = engine.activity(),
      .peers = peers,
      .wake_backfills = [&engine] { engine.wake_backfills(); },
      .wake_scheduler = [&engine] { engine.wake_scheduler(); },
      .version = OUTBOXD_VERSION,
      .inbox_listen = config.inbox_listen ? std::optional(config.inbox_listen->text()) : std::nullopt,
      .started_at = store->clock().now(),
      .idempotency_lifetime = config.engine.retention.idempotency_age,
  };
  const Router router = make_router(api);
  Tokens tokens(*store, system_random());
  tokens.apply_file(config.tokens);
  const Origins origins(config.origins);
  Reloader reloader(arguments, config, {engine, network, backups, api, tokens, certificate.get()});
  Router token_router = make_token_router(tokens);
  reloader.add_route(token_router);
  std::optional<ControlSocket> control;
  bool settled = open_control_socket(control, store->folder(), token_router);
  // From here on it must end before what it serves.
  const std::unique_ptr<StartGate> gate = std::move(starting);
  gate->open(with_inboxes(serve_inboxes(sources), with_cors(guarded(router, config.auth, tokens, origins), origins)));
  Server& server = gate->server();
  std::optional<Server> inbox_server;
  if (inbox_listener) {
    inbox_server.emplace(std::move(inbox_listener), serve_inboxes(sources), tls,
                         Capacity{limits::inbox_connections_max, limits::inbox_budget_bytes});
  }
  const Supervision::Watch watch(supervision, {&store->writer().pulse(), &engine.dispatch_pulse()});
  greet(config, *store, tokens);
  supervision.ready("Listening on " + config.listen.text());

  using Order = ServerSignals::Order;
  for (Order order{}; (order = signals.next(certificate && settled ? 2s : 10s)) != Order::stop;) {
    if (order == Order::reload) reloader.reload();
    reloader.run_once();
    tokens.save_ends();
    if (!settled) settled = open_control_socket(control, store->folder(), token_router);
  }
  log::info("Stopping");
  supervision.stopping();
  reloader.stop();
  api.stopping = true;
  server.stop_intake();
  if (inbox_server) inbox_server->stop_intake();
  reports.stop();
  sources.stop();
  backups.stop();
  if (drill) drill->stop();
  collections.stop();
  const Instant deadline = store->clock().now() + limits::shutdown_grace;
  engine.stop(limits::shutdown_grace);
  server.stop(std::max<Duration>(1s, deadline - store->clock().now()));
  if (inbox_server) inbox_server->stop(1s);
  peers.stop();
  if (replicator) replicator->stop(replica_grace);
  log::info("Stopped");
  return 0;
}

}  // namespace outboxd
