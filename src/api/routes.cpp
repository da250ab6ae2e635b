#include "api/routes.hpp"

#include "api/kind_routes.hpp"
#include "delivery/actions/destinations.hpp"
#include "sources/sources.hpp"

namespace outboxd {

Router make_router(Api& api) {
  Router router;
  add_write_routes(router, api);
  add_record_routes(router, api);
  add_collection_routes(router, api);
  add_export_routes(router, api);
  add_bulk_routes(router, api);
  add_import_routes(router, api);
  add_event_routes(router, api);
  add_follow_routes(router, api);
  add_scheduled_routes(router, api);
  add_search_routes(router, api);
  add_destination_routes(router, api);
  add_source_routes(router, api);
  add_preview_routes(router, api);
  add_delivery_routes(router, api);
  add_pull_routes(router, api);
  add_dead_letter_routes(router, api);
  add_status_routes(router, api);
  add_metrics_routes(router, api);
  add_backup_routes(router, api);
  add_replica_routes(router, api);
  add_damage_routes(router, api);
  add_peer_routes(router, api);
  add_page_routes(router);
  add_kind_routes(router, api.destinations.kinds(), api.sources.kinds());
  add_openapi_routes(router, api.destinations.kinds(), api.sources.kinds());
  return router;
}

}  // namespace outboxd
