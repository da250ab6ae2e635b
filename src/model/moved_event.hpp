#pragma once

#include "model/event.hpp"

namespace outboxd {

/// The event's body as it would be at another seq, which is part of its id too, unless that is a fixed one. The body
/// must be a JSON object, and is returned as it is if it does not begin as an event's does.
std::string body_at(const Event& event, Seq seq);

}  // namespace outboxd
