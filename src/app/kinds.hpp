#pragma once

#include "model/kind.hpp"
#include "net/network.hpp"
#include "sources/source_kind.hpp"
#include "store/folder.hpp"

namespace outboxd {

/// Every kind of destination. Making them opens no file and no connection.
Kinds all_kinds(Network& network, const DataFolder& folder);
/// The same for sources.
SourceKinds all_source_kinds(Network& network);

}  // namespace outboxd
