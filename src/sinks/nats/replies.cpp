#include "sinks/nats/replies.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "json/view.hpp"

namespace outboxd::nats {
namespace {

/// `status` is like HTTP's, and `number` is JetStream's own.
Verdict verdict_of(std::int64_t status, std::int64_t number) {
  switch (number) {
    // Over the stream's max_msg_size, in all or in its headers.
    case 10054:
    case 10097: return Verdict::rejected;
    // The same id is still being stored from an earlier try.
    case 10158: return Verdict::throttled;
    // The account is out of room, or the stream is missing or sealed.
    case 10002:
    case 10059:
    case 10109: return Verdict::unreachable;
    default: break;
  }
  if (status == 429) return Verdict::throttled;
  // Such as a stream that is full, or has no leader.
  return status / 100 == 5 ? Verdict::unreachable : Verdict::failed;
}

JsonText parsed_or_null(std::string_view text) {
  try {
    return JsonText::parse(text);
  } catch (const Problem&) {
    return JsonText::trusted("null");
  }
}

}  // namespace

Outcome outcome_of_reply(std::string_view reply) {
  const JsonText json = parsed_or_null(reply);
  const JsonView error = json.view()["error"];
  if (error.is(JsonType::object)) {
    const std::int64_t number = error["err_code"].integer().value_or(0);
    const Verdict verdict = verdict_of(error["code"].integer().value_or(0), number);
    return {.verdict = verdict,
            .error = fmt::format("JetStream said: {} ({})", error["description"].string(), number),
            .retry_after = verdict == Verdict::throttled ? std::optional<Duration>(1s) : std::nullopt};
  }
  // A repeat counts too: the stream has it.
  if (json.view()["stream"].is(JsonType::string) && json.view()["seq"].integer()) {
    return {.verdict = Verdict::delivered};
  }
  return {.verdict = Verdict::unreachable,
          .error = "A subscriber answered, and no JetStream stream",
          .excerpt = std::string(reply)};
}

Outcome no_stream_for(const std::string& subject) {
  return {.verdict = Verdict::unreachable,
          .error = fmt::format("No JetStream stream takes the subject {}: it is missing, or has no leader", subject)};
}

}  // namespace outboxd::nats
