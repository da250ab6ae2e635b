#pragma once

#include <string>
#include <string_view>

#include "model/outcome.hpp"

namespace outboxd::nats {

/// What JetStream's reply to a publish means.
Outcome outcome_of_reply(std::string_view reply);

/// The server itself answered that nothing listens to the subject.
Outcome no_stream_for(const std::string& subject);

}  // namespace outboxd::nats
