#pragma once

#include <string>

#include "sinks/broker/protocol.hpp"

// A stream drops a message whose `Nats-Msg-Id` it has noted, whatever the subject. A cluster notes an id before it
// stores the message, and keeps the note if storing fails. Such an id is *spent*: only another gets the message in.
//
// An event has one series of ids for each subject, and moves to the next only once the last is proven spent. So a box
// that has forgotten how far it was, as after a restore, comes by the same steps to the id that was stored.
namespace outboxd::nats {

std::string message_id(const broker::Message& message);

/// For a message whose id is spent. The next id goes in a try of its own, so that it is on record before it is used.
Outcome move_to_next_id(const broker::Message& message);

}  // namespace outboxd::nats
