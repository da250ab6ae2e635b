#include <fmt/core.h>

#include "api/query_options.hpp"
#include "api/routes.hpp"
#include "api/views.hpp"
#include "collections/record_stream.hpp"

namespace outboxd {
namespace {

void write_export(Store& store, const RecordQuery& query, ReplyStream& stream) {
  stream_records(store, query, [&](const std::vector<Record>& batch) {
    std::string lines;
    for (const Record& record : batch) {
      JsonWriter line;
      write_record_item(line, record);
      lines.append(line.take()).append(1, '\n');
    }
    if (lines.empty() ? !stream.is_wanted() : !stream.write(lines)) {
      throw std::runtime_error("an export was stopped before its end");
    }
  });
}

Reply export_records(Api& api, const Call& call) {
  const RecordQuery query = read_record_query(call);
  const auto ticket = query.sort.empty() ? nullptr : api.sorted_exports.take();
  if (!query.sort.empty() && !ticket) {
    throw Problem(code::overloaded, fmt::format("{} sorted exports are running already", limits::imports_max),
                  "Try again when one has ended.");
  }
  return {.content_type = "application/x-ndjson",
          .stream = [&api, query, ticket](ReplyStream& stream) { write_export(api.store, query, stream); }};
}

}  // namespace

void add_export_routes(Router& router, Api& api) {
  router.add_for_narrow_tokens(
      {"GET", "/v1/export/{collection}", Scope::read, {"sort", "where", "where.*"}, [&api](Call& call) {
         return export_records(api, call);
       }});
}

}  // namespace outboxd
