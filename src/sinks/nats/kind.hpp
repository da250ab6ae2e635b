#pragma once

#include <memory>

#include "domain/kind.hpp"

namespace outboxd {

class Network;

std::shared_ptr<const Kind> make_nats_kind(Network& network);

}  // namespace outboxd
