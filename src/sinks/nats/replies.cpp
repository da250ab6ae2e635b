#include "sinks/nats/replies.hpp"

#include <fmt/core.h>

#include "base/problem.hpp"
#include "json/view.hpp"
#include "sinks/broker/protocol.hpp"

namespace outboxd::nats {
namespace {

constexpr std::int64_t wrong_last_id = 10070;
constexpr std::int64_t id_in_process = 10158;

/// `status` is like HTTP's, and `number` is JetStream's own.
Verdict verdict_of(std::int64_t status, std::int64_t number) {
  switch (number) {
    // Over the stream's max_msg_size, in all or in its headers.
    case 10054:
    case 10097: return Verdict::rejected;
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

Reply id_in_doubt() {
  return {
      .outcome = {.verdict = Verdict::unreachable, .error = "JetStream has not said whether it stored an earlier try"},
      .is_id_in_doubt = true};
}

Reply read_error(JsonView error) {
  const std::int64_t number = error["err_code"].integer().value_or(0);
  if (number == id_in_process) return id_in_doubt();
  const Verdict verdict = verdict_of(error["code"].integer().value_or(0), number);
  return {.outcome = {.verdict = verdict,
                      .error = fmt::format("JetStream said: {} ({})", error["description"].string(), number),
                      .retry_after = verdict == Verdict::throttled ? std::optional(broker::quota_wait) : std::nullopt},
          .is_condition_unmet = number == wrong_last_id};
}

}  // namespace

Reply read_reply(std::string_view text) {
  const JsonText json = parsed_or_null(text);
  if (const JsonView error = json.view()["error"]; error.is(JsonType::object)) return read_error(error);
  const auto seq = json.view()["seq"].integer();
  if (!seq || !json.view()["stream"].is(JsonType::string)) {
    return {.outcome = {.verdict = Verdict::unreachable,
                        .error = "A subscriber answered, and no JetStream stream",
                        .excerpt = std::string(text)}};
  }
  // A repeat counts too, if it has a place in the stream. A 2.10 cluster calls it a repeat at place 0 when it has none.
  return *seq > 0 ? Reply{.outcome = {.verdict = Verdict::delivered}} : id_in_doubt();
}

Outcome no_stream_for(const std::string& subject) {
  return {.verdict = Verdict::unreachable,
          .error = fmt::format("No JetStream stream takes the subject {}: it is missing, or has no leader", subject)};
}

}  // namespace outboxd::nats
