#pragma once

#include <cstdint>

#include "replica/names.hpp"
#include "replica/objects/object_store.hpp"

namespace outboxd {

/// On a bucket with versions, a removed object is only *hidden*. This removes for good the hidden objects that pruning
/// up to `first_needed` covers, whoever hid them and whenever, and returns how many. One that a moment within `keep`
/// needs stays, so that its removal by mistake can still be undone.
std::int64_t purge_hidden_objects(ObjectStore& objects, const Branch& own, std::int64_t first_needed);

}  // namespace outboxd
