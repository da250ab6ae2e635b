#include "sinks/nats/message_id.hpp"

#include <fmt/core.h>

#include "base/crypto.hpp"
#include "json/writer.hpp"

namespace outboxd::nats {
namespace {

/// A subject may have 3 KiB, and a server keeps every id of its window in memory.
constexpr std::size_t subject_digest_bytes = 8;
constexpr Duration time_to_record = 100ms;

std::int64_t ids_spent(const broker::Message& message) {
  if (message.sink_state.empty()) return 0;
  return JsonView::trusted(message.sink_state)["ids_spent"].integer().value_or(0);
}

}  // namespace

std::string message_id(const broker::Message& message) {
  return fmt::format("{}.{}.{}", message.event->id(),
                     hex_encode(sha256({message.topic}).substr(0, subject_digest_bytes)), ids_spent(message));
}

Outcome move_to_next_id(const broker::Message& message) {
  return {.verdict = Verdict::deferred,
          .retry_after = time_to_record,
          .sink_state = JsonWriter().begin_object().field("ids_spent", ids_spent(message) + 1).end_object().take()};
}

}  // namespace outboxd::nats
