#pragma once

#include <memory>

#include "model/kind.hpp"

namespace outboxd {

class Network;

std::shared_ptr<const Kind> make_mqtt_kind(Network& network);

}  // namespace outboxd
