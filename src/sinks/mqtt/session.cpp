#include "sinks/mqtt/session.hpp"

#include <fmt/core.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"

namespace outboxd::mqtt {
namespace {

using broker::Watchdog;

constexpr std::size_t window_min = 10;
constexpr std::size_t taken_for_each_in_window = 10;

/// Of a PUBLISH in MQTT 5. The library's own count is a few bytes short.
std::size_t packet_bytes(const broker::Message& message) {
  const std::string& traceparent = message.event->traceparent;
  const std::size_t properties = 1 + (traceparent.empty() ? 0 : sizeof "traceparent" + 4 + traceparent.size());
  const std::size_t rest = 2 + message.topic.size() + 2 + properties + message.event->body.size();
  std::size_t head = 2;
  for (std::size_t left = rest; left >= 128; left /= 128) ++head;
  return head + rest;
}

}  // namespace

MqttSession::MqttSession(const Settings& settings, Version version)
    : settings_(settings), connection_(settings.login, version, {.on_answer = [this](int id, int reason) {
                                         if (const auto found = waiting_.extract(id))
                                           acknowledged_.emplace_back(found.mapped(), reason);
                                       }}) {}

void MqttSession::open(const broker::Server& server, const std::string& address, Watchdog& watchdog) {
  connection_.open(server, address, watchdog);
  // The library would drop the flag without a word.
  if (settings_.retain && connection_.terms().may_retain == 0) throw broker::Unreachable("it does not offer retain");
}

bool MqttSession::keep_alive() {
  connection_.turn(0ms);
  return !connection_.end();
}

std::vector<Outcome> MqttSession::publish(const std::vector<broker::Message>& messages, Watchdog& watchdog) {
  broker::Answers<Outcome> answers(messages.size());
  std::size_t next = 0;
  while (!answers.are_complete() && !connection_.end()) {
    for (; next < messages.size() && waiting_.size() < window() && !connection_.end(); ++next) {
      if (auto refusal = start(messages[next], next)) answers.note(next, std::move(*refusal));
    }
    if (!waiting_.empty()) connection_.turn(Watchdog::glance, true);
    for (const auto& [at, reason] : std::exchange(acknowledged_, {})) {
      Outcome outcome = outcome_of(reason);
      taken_ += outcome.verdict == Verdict::delivered ? 1 : 0;
      if (outcome.verdict == Verdict::throttled) {
        taken_ = 0;
        while (next < messages.size()) answers.note(next++, broker::kept_back());
      }
      answers.note(at, std::move(outcome));
      watchdog.note_progress();
    }
    if (!connection_.end() && !answers.are_complete() && watchdog.gives_up()) {
      connection_.give_up({.verdict = Verdict::unreachable,
                           .error = fmt::format("{} acknowledged nothing for {}", connection_.server(),
                                                format_duration(watchdog.timeout()))});
    }
  }
  return answers.take(connection_.end().value_or(Outcome()));
}

std::size_t MqttSession::window() const {
  // Past the broker's maximum the library would queue messages, and send them whatever the broker says meanwhile.
  return std::clamp<std::size_t>(connection_.terms().window_max, 1,
                                 std::max(window_min, taken_ / taken_for_each_in_window));
}

std::optional<Outcome> MqttSession::start(const broker::Message& message, std::size_t at) {
  const Event& event = *message.event;
  const std::uint32_t bytes_max = connection_.terms().packet_bytes_max;
  if (bytes_max != 0 && packet_bytes(message) > bytes_max) {
    return Outcome{.verdict = Verdict::rejected,
                   .error = fmt::format("The message is over the broker's limit of {} bytes", bytes_max)};
  }
  mosquitto_property* properties = nullptr;
  if (connection_.version() == Version::v5 && !event.traceparent.empty()) {
    mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY, "traceparent", event.traceparent.c_str());
  }
  int id = 0;
  const int error =
      mosquitto_publish_v5(connection_.client(), &id, message.topic.c_str(), static_cast<int>(event.body.size()),
                           event.body.data(), 1, settings_.retain && !message.is_test, properties);
  if (error == MOSQ_ERR_SUCCESS) {
    waiting_[id] = at;
  } else {
    // What the broker said before it hung up may still be there to read.
    connection_.turn(0ms);
    connection_.note_end(error);
  }
  mosquitto_property_free_all(&properties);
  return std::nullopt;
}

}  // namespace outboxd::mqtt
