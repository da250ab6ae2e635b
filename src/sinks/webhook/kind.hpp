#pragma once

#include "model/kind.hpp"

namespace outboxd {

class Network;

/// HTTP requests, signed to Standard Webhooks.
std::shared_ptr<const Kind> make_webhook_kind(Network& network);

}  // namespace outboxd
