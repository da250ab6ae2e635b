#pragma once

#include <string_view>

namespace outboxd {

/// A stable name for one way of refusing a request, and its HTTP status.
struct Code {
  int status;
  std::string_view name;
};

namespace code {
inline constexpr Code bad_request{400, "bad_request"};
inline constexpr Code invalid_json{400, "invalid_json"};
inline constexpr Code missing_token{401, "missing_token"};
inline constexpr Code invalid_token{401, "invalid_token"};
inline constexpr Code invalid_signature{401, "invalid_signature"};
inline constexpr Code insufficient_scope{403, "insufficient_scope"};
inline constexpr Code foreign_host{403, "foreign_host"};
inline constexpr Code foreign_origin{403, "foreign_origin"};
inline constexpr Code not_found{404, "not_found"};
inline constexpr Code method_not_allowed{405, "method_not_allowed"};
inline constexpr Code destination_conflict{409, "destination_conflict"};
inline constexpr Code managed_by_file{409, "managed_by_file"};
inline constexpr Code source_conflict{409, "source_conflict"};
inline constexpr Code no_search_index{409, "no_search_index"};
inline constexpr Code token_exists{409, "token_exists"};
inline constexpr Code not_unique{409, "not_unique"};
inline constexpr Code not_a_number{409, "not_a_number"};
inline constexpr Code out_of_range{409, "out_of_range"};
inline constexpr Code events_pruned{410, "events_pruned"};
inline constexpr Code version_conflict{412, "version_conflict"};
inline constexpr Code record_too_large{413, "record_too_large"};
inline constexpr Code transaction_too_large{413, "transaction_too_large"};
inline constexpr Code body_too_large{413, "body_too_large"};
inline constexpr Code import_too_large{413, "import_too_large"};
inline constexpr Code not_an_object{422, "not_an_object"};
inline constexpr Code too_deep{422, "too_deep"};
inline constexpr Code duplicate_key{422, "duplicate_key"};
inline constexpr Code number_out_of_range{422, "number_out_of_range"};
inline constexpr Code invalid_name{422, "invalid_name"};
inline constexpr Code reserved_name{422, "reserved_name"};
inline constexpr Code invalid_id{422, "invalid_id"};
inline constexpr Code invalid_field{422, "invalid_field"};
inline constexpr Code unknown_field{422, "unknown_field"};
inline constexpr Code invalid_parameter{422, "invalid_parameter"};
inline constexpr Code unknown_parameter{422, "unknown_parameter"};
inline constexpr Code invalid_header{422, "invalid_header"};
inline constexpr Code idempotency_key_reused{422, "idempotency_key_reused"};
inline constexpr Code too_many_destinations{422, "too_many_destinations"};
inline constexpr Code too_many_sources{422, "too_many_sources"};
inline constexpr Code too_many_tokens{422, "too_many_tokens"};
inline constexpr Code too_many_collections{422, "too_many_collections"};
inline constexpr Code too_many_groups{422, "too_many_groups"};
inline constexpr Code query_too_slow{422, "query_too_slow"};
inline constexpr Code schema_violation{422, "schema_violation"};
inline constexpr Code invalid_import{422, "invalid_import"};
inline constexpr Code internal_error{500, "internal_error"};
inline constexpr Code not_implemented{501, "not_implemented"};
inline constexpr Code overloaded{503, "overloaded"};
inline constexpr Code writes_refused{503, "writes_refused"};
inline constexpr Code index_unavailable{503, "index_unavailable"};
inline constexpr Code storage_error{503, "storage_error"};
inline constexpr Code import_interrupted{503, "import_interrupted"};
inline constexpr Code disk_full{507, "disk_full"};
}  // namespace code

}  // namespace outboxd
