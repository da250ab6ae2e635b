#pragma once

#include "collections/queries/query.hpp"
#include "http/call.hpp"

namespace outboxd {

// The parameters that choose and order records. Each throws `invalid_parameter` if what it reads is ill-written.

/// `where=JSON` and every `where.PATH[OPERATOR]=VALUE`, all of which must hold. A route lists `where` and `where.*`.
Where read_where(const Call& call);
/// A parameter such as `sort=-total,till`. Empty if it is not given.
SortTerms read_terms(const Call& call, std::string_view name);
/// The collection in the path, with `where`, `sort`, `order` and `prefix`. Throws unless the caller may read it.
RecordQuery read_record_query(const Call& call);

}  // namespace outboxd
