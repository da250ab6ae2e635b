#pragma once

#include "replica/objects/location.hpp"

namespace outboxd {

/// Uses PutObject, GetObject, ListObjectsV2, ListObjectVersions and DeleteObject, and nothing else. So an object has at
/// most 5 GB.
std::unique_ptr<ObjectStore> open_s3_store(const ObjectLocation& location, std::function<EgressPolicy()> egress,
                                           ObjectStore::Stop stop);

}  // namespace outboxd
