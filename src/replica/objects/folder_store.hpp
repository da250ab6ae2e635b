#pragma once

#include <memory>
#include <string>

#include "replica/objects/object_store.hpp"

namespace outboxd {

/// Keeps each object as a file under `folder`, which is made when it is first written to.
std::unique_ptr<ObjectStore> open_folder_store(std::string folder, ObjectStore::Stop stop);

}  // namespace outboxd
