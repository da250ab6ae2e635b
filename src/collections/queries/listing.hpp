#pragma once

#include <string>
#include <vector>

#include "collections/queries/queries.hpp"

namespace outboxd {

/// The first matches in order: as many as a page of `limit` can hold, and one more if there are more. Memory does not
/// grow with the collection, and `make_room` is told how many bytes of records are held whenever that changes.
std::vector<Record> first_records(Queries& queries, const RecordQuery& query, std::size_t limit,
                                  const std::function<void(std::size_t)>& make_room);

/// Where the next page starts, as text. It holds the record's place in the order, so that it stays right even if the
/// record changes or goes.
std::string position_of(const RecordQuery& query, const Record& record);
/// False if `position` is not one of this order.
bool start_after(RecordQuery& query, const std::string& position);

}  // namespace outboxd
