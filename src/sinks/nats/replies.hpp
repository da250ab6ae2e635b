#pragma once

#include <string>
#include <string_view>

#include "model/outcome.hpp"

namespace outboxd::nats {

/// What came of one publish.
struct Reply {
  Outcome outcome;
  /// The stream has noted the id, and has no message for it. It is still storing one, or the id is spent.
  bool is_id_in_doubt = false;
  /// The stream refused it for its `Nats-Expected-Last-Msg-Id`.
  bool is_condition_unmet = false;
};

Reply read_reply(std::string_view text);

/// The server itself answered that nothing listens to the subject.
Outcome no_stream_for(const std::string& subject);

}  // namespace outboxd::nats
