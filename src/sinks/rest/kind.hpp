#pragma once

#include <functional>

#include "model/kind.hpp"

namespace outboxd {

class Network;

/// A mirror in a REST API: a PUT for each record, and a DELETE once it is gone.
std::shared_ptr<const Kind> make_rest_kind(Network& network);
/// The same with another way of carrying its requests.
std::shared_ptr<const Kind> make_rest_kind(std::function<std::shared_ptr<Sink>(const SinkContext&)> make_sink);

}  // namespace outboxd
