#pragma once

#include <memory>

#include "sources/source_kind.hpp"

namespace outboxd {

class Network;

std::shared_ptr<const SourceKind> make_mqtt_source_kind(Network& network);

}  // namespace outboxd
