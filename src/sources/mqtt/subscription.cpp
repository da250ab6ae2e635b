#include "sources/mqtt/subscription.hpp"

#include <fmt/core.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>

#include <utility>

#include "base/text.hpp"

namespace outboxd::mqtt {
namespace {

constexpr std::size_t batch_messages_max = 1000;
constexpr std::size_t batch_bytes_max = mib;
/// The next batch is on its way while one is committed.
constexpr std::uint16_t window = 2 * batch_messages_max;
/// A broker drops a larger one unseen, so this leaves room to keep what is merely too large for a record.
constexpr std::uint32_t packet_bytes_max = 8 * mib;

}  // namespace

Subscription::Subscription(const Login& login, Version version, Duration session_expiry)
    : connection_(login, version,
                  {.on_answer = [this](int /*id*/, int reason) { take_answer(reason); },
                   .on_message = [this](const mosquitto_message& message) { take(message); }},
                  LastingSession{session_expiry, window, packet_bytes_max}) {}

void Subscription::subscribe(const std::string& filter, const std::string& earlier, bool has_retained) {
  filter_ = filter;
  // Always, since a session that the broker has kept may have ended before it had subscribed. Only MQTT 5 can ask that
  // this brings no retained messages.
  const bool is_v5 = connection_.version() == Version::v5;
  skips_retained_ = has_retained && !is_v5;
  mosquitto* client = connection_.client();
  int error = earlier.empty() || earlier == filter ? 0 : mosquitto_unsubscribe(client, nullptr, earlier.c_str());
  if (error == MOSQ_ERR_SUCCESS) {
    const int options = has_retained && is_v5 ? MQTT_SUB_OPT_SEND_RETAIN_NEW : MQTT_SUB_OPT_SEND_RETAIN_ALWAYS;
    error = mosquitto_subscribe_v5(client, nullptr, filter.c_str(), 1, options, nullptr);
  }
  if (error != MOSQ_ERR_SUCCESS) connection_.note_end(error);
}

std::vector<Message> Subscription::receive() {
  if (received_.empty()) connection_.turn(broker::Watchdog::glance);
  for (std::size_t read = 1; read < batch_messages_max && received_bytes_ < batch_bytes_max; ++read) {
    if (!connection_.read()) break;
  }
  received_bytes_ = 0;
  return std::exchange(received_, {});
}

void Subscription::take_answer(int reason) {
  is_granted_ = reason == MQTT_RC_GRANTED_QOS1 || reason == MQTT_RC_GRANTED_QOS2;
  if (is_granted_) return;
  const char* why = reason == MQTT_RC_GRANTED_QOS0 ? "it grants only QoS 0, at which messages would be lost"
                                                   : mosquitto_reason_string(reason);
  connection_.give_up({.error = fmt::format("The broker refused the subscription to {}: {}", quote(filter_), why)});
}

void Subscription::take(const mosquitto_message& message) {
  if (message.retain && skips_retained_) return;
  JsonWriter details;
  details.begin_object().field("topic", message.topic);
  if (message.retain) details.field("retained", true);
  const auto* bytes = static_cast<const char*>(message.payload);
  received_.push_back({std::string(bytes, bytes + message.payloadlen), details.end_object().take_json()});
  received_bytes_ += received_.back().body.size() + received_.back().details.text().size();
}

}  // namespace outboxd::mqtt
