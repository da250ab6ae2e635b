#include "api/routes.hpp"
#include "json/writer.hpp"
#include "replica/drill.hpp"

namespace outboxd {
namespace {

Reply start_drill(Api& api, Call& call) {
  call.fields().refuse_unknown();
  if (api.drill == nullptr) {
    throw Problem(code::not_found, "This box has no replica", "Set url under [replica] in the configuration.");
  }
  api.drill->request();
  JsonWriter out;
  api.drill->write_status(out);
  return {202, out.take()};
}

}  // namespace

void add_replica_routes(Router& router, Api& api) {
  router.add({"POST", "/v1/replica/drill", Scope::admin, {}, [&api](Call& call) { return start_drill(api, call); }});
}

}  // namespace outboxd
