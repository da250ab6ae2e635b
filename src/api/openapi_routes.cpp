#include "api/routes.hpp"
#include "base/embedded.hpp"

namespace outboxd {

EmbeddedFiles openapi_files();

void add_openapi_routes(Router& router) {
  router.add({"GET", "/openapi.json", Scope::read, {}, [](Call& /*call*/) {
                return Reply{.body = std::string(openapi_files().front().content)};
              }});
}

}  // namespace outboxd
