#pragma once

#include <atomic>

#include "api/router.hpp"
#include "base/metrics.hpp"

namespace outboxd {

class Engine;

/// What the routes work with. It outlives the router.
struct Api {
  Engine& engine;
  std::string_view version;

  /// Set when shutdown begins, so that long requests end at their next step.
  std::atomic<bool> stopping = false;
  std::atomic<int> imports = 0;
  std::atomic<int> streams = 0;
  std::atomic<std::int64_t> writes = 0;
  std::atomic<std::int64_t> writes_refused = 0;
  /// From a write's being read to its being on disk.
  Histogram write_time;
};

/// Every route.
Router make_router(Api& api);

void add_write_routes(Router& router, Api& api);
void add_record_routes(Router& router, Api& api);
void add_import_routes(Router& router, Api& api);
void add_event_routes(Router& router, Api& api);
void add_search_routes(Router& router, Api& api);
void add_destination_routes(Router& router, Api& api);
void add_delivery_routes(Router& router, Api& api);
void add_dead_letter_routes(Router& router, Api& api);
void add_status_routes(Router& router, Api& api);
void add_metrics_routes(Router& router, Api& api);
void add_page_routes(Router& router);

}  // namespace outboxd
