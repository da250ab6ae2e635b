#pragma once

#include "collections/queries/query.hpp"
#include "http/call.hpp"

namespace outboxd {

// The parameters that choose and order records. Each function throws `invalid_parameter` if what it reads is
// ill-written.

namespace param {

extern const TextParameter where;
extern const FamilyParameter short_where;
extern const TextParameter prefix;
extern const TextParameter sort;
extern const TextParameter tz;

}  // namespace param

/// `tz`, or else the box's.
Zone read_zone(const Call& call);
/// `where=JSON` and every `where.PATH[OPERATOR]=VALUE`, all of which must hold.
Where read_where(const Call& call);
/// A parameter such as `sort=-total,till`. Empty if it is not given.
SortTerms read_terms(const Call& call, const TextParameter& parameter);
/// Sets the order that `sort` asks for, if it is given.
void read_sort(const Call& call, RecordQuery& query);
/// The collection in the path, with `where` and `prefix`. Throws unless the caller may read it.
RecordQuery read_record_query(const Call& call);
/// `type`, for `is_among_types`.
std::optional<std::string> read_type_list(const Call& call);

}  // namespace outboxd
