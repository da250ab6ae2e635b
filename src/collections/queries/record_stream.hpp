#pragma once

#include <functional>

#include "collections/queries/query.hpp"

namespace outboxd {

class Store;

/// Hands over every match in order, in batches, each record at most once and as it is when its batch is read. No
/// connection waits for `take`, so it may wait for a client; it gets an empty batch now and
/// then, and can throw to give up. There is no time limit, and memory is bounded: a sort goes through a scratch file,
/// and throws `disk_full` rather than take the disk below its floor.
void stream_records(Store& store, const RecordQuery& query,
                    const std::function<void(const std::vector<Record>&)>& take);

}  // namespace outboxd
