#include "sinks/meilisearch/errors.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace outboxd::meilisearch {
namespace {

constexpr std::array<std::string_view, 3> broken_store{"database_size_limit_reached", "invalid_state",
                                                       "invalid_store_file"};

/// Not `max_fields_limit_exceeded`, which counts the fields of the whole index.
constexpr std::array<std::string_view, 10> bad_document{"document_fields_limit_reached",
                                                        "invalid_document_geo_field",
                                                        "invalid_document_geojson_field",
                                                        "invalid_document_id",
                                                        "invalid_vector_dimensions",
                                                        "invalid_vectors_type",
                                                        "malformed_payload",
                                                        "missing_document_id",
                                                        "payload_too_large",
                                                        "too_many_vectors"};

}  // namespace

Verdict verdict_of_error(JsonView error) {
  const std::string code = error["code"].string();
  const std::string type = error["type"].string();
  const auto is_among = [&](const auto& codes) { return std::ranges::find(codes, code) != codes.end(); };
  if (type == "system" || is_among(broken_store)) return Verdict::unreachable;
  if (type == "auth") return Verdict::unavailable;
  if (code == "vector_embedding_error") {
    // The same code stands for a record that does not fit the embedder's template.
    const bool is_down = error["message"].string().find("could not reach") != std::string::npos;
    return is_down ? Verdict::unreachable : Verdict::unavailable;
  }
  return is_among(bad_document) ? Verdict::rejected : Verdict::failed;
}

bool is_outage(const Outcome& outcome) {
  return outcome.verdict != Verdict::delivered && outcome.verdict != Verdict::rejected &&
         outcome.verdict != Verdict::failed;
}

}  // namespace outboxd::meilisearch
