#include "sinks/mqtt/session.hpp"

#include <fmt/core.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "sinks/broker/tls.hpp"

namespace outboxd::mqtt {
namespace {

using broker::Unreachable;
using broker::Watchdog;

constexpr int keep_alive_seconds = 60;
/// MQTT 5's reason codes for failures start here, above the library's own errors.
constexpr int first_refusal = MQTT_RC_UNSPECIFIED;
constexpr std::size_t window_min = 10;
constexpr std::size_t taken_for_each_in_window = 10;

Verdict verdict_of(int reason) {
  switch (reason) {
    case MQTT_RC_TOPIC_NAME_INVALID:
    case MQTT_RC_PACKET_TOO_LARGE:
    case MQTT_RC_PAYLOAD_FORMAT_INVALID: return Verdict::rejected;
    case MQTT_RC_MESSAGE_RATE_TOO_HIGH:
    case MQTT_RC_QUOTA_EXCEEDED: return Verdict::throttled;
    // Like HTTP's 403: it may hold for one topic or for all.
    case MQTT_RC_NOT_AUTHORIZED: return Verdict::unavailable;
    case MQTT_RC_SERVER_UNAVAILABLE:
    case MQTT_RC_SERVER_BUSY:
    case MQTT_RC_SERVER_SHUTTING_DOWN:
    case MQTT_RC_KEEP_ALIVE_TIMEOUT:
    case MQTT_RC_SESSION_TAKEN_OVER:
    case MQTT_RC_RECEIVE_MAXIMUM_EXCEEDED:
    case MQTT_RC_ADMINISTRATIVE_ACTION:
    case MQTT_RC_RETAIN_NOT_SUPPORTED:
    case MQTT_RC_QOS_NOT_SUPPORTED:
    case MQTT_RC_USE_ANOTHER_SERVER:
    case MQTT_RC_SERVER_MOVED:
    case MQTT_RC_CONNECTION_RATE_EXCEEDED:
    case MQTT_RC_MAXIMUM_CONNECT_TIME: return Verdict::unreachable;
    default: return Verdict::failed;
  }
}

Outcome outcome_of(int reason) {
  if (reason < first_refusal) return {.verdict = Verdict::delivered};
  const Verdict verdict = verdict_of(reason);
  return {.verdict = verdict,
          .error = fmt::format("The broker said: {}", mosquitto_reason_string(reason)),
          .retry_after = verdict == Verdict::throttled ? std::optional(broker::quota_wait) : std::nullopt};
}

std::string error_of(int error) {
  if (error == MOSQ_ERR_ERRNO && errno != EPROTO && errno != 0) return error_text(errno);
  if (error == MOSQ_ERR_ERRNO || error == MOSQ_ERR_CONN_LOST || error == MOSQ_ERR_NO_CONN) return "it hung up";
  // A true fault in TLS has been taken from the log by now.
  if (error == MOSQ_ERR_TLS) return "it hung up";
  if (error == MOSQ_ERR_PROTOCOL || error == MOSQ_ERR_MALFORMED_PACKET) return "what it says is not MQTT";
  return mosquitto_strerror(error);
}

int pending_error(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

/// Of a PUBLISH in MQTT 5. The library's own count is a few bytes short.
std::size_t packet_bytes(const broker::Message& message) {
  const std::string& traceparent = message.event->traceparent;
  const std::size_t properties = 1 + (traceparent.empty() ? 0 : sizeof "traceparent" + 4 + traceparent.size());
  const std::size_t rest = 2 + message.topic.size() + 2 + properties + message.event->body.size();
  std::size_t head = 2;
  for (std::size_t left = rest; left >= 128; left /= 128) ++head;
  return head + rest;
}

mosquitto* new_client(const std::string& id, void* owner) {
  [[maybe_unused]] static const int started = mosquitto_lib_init();
  mosquitto* client = mosquitto_new(id.c_str(), true, owner);
  if (client == nullptr) throw Unreachable("the MQTT client cannot start: " + error_text(errno));
  return client;
}

}  // namespace

struct MqttSession::Callbacks {
  static MqttSession& self(void* owner) { return *static_cast<MqttSession*>(owner); }

  static void on_greeting(mosquitto* /*client*/, void* owner, int reason, int /*flags*/,
                          const mosquitto_property* terms) {
    MqttSession& session = self(owner);
    session.greeting_ = reason;
    mosquitto_property_read_int32(terms, MQTT_PROP_MAXIMUM_PACKET_SIZE, &session.packet_bytes_max_, false);
    mosquitto_property_read_int16(terms, MQTT_PROP_RECEIVE_MAXIMUM, &session.window_max_, false);
    mosquitto_property_read_byte(terms, MQTT_PROP_MAXIMUM_QOS, &session.qos_max_, false);
    mosquitto_property_read_byte(terms, MQTT_PROP_RETAIN_AVAILABLE, &session.may_retain_, false);
  }

  static void on_acknowledged(mosquitto* /*client*/, void* owner, int id, int reason,
                              const mosquitto_property* /*properties*/) {
    MqttSession& session = self(owner);
    if (const auto found = session.waiting_.extract(id)) session.acknowledged_.emplace_back(found.mapped(), reason);
  }

  /// Only its log tells a fault in TLS from a broker that hung up.
  static void on_log(mosquitto* /*client*/, void* owner, int level, const char* line) {
    if (level != MOSQ_LOG_ERR) return;
    const std::string_view text = line;
    if (!text.starts_with("OpenSSL Error") || text.find("unexpected eof") != std::string_view::npos) return;
    auto& end = self(owner).end_;
    if (!end) end = {.verdict = Verdict::unreachable, .error = fmt::format("TLS failed: {}", split(text, ':').back())};
  }

  static void on_end(mosquitto* /*client*/, void* owner, int reason) {
    // Anything less is the library's own error, which the call that met it returns.
    if (reason >= first_refusal) self(owner).note_end(reason);
  }
};

MqttSession::MqttSession(const Settings& settings, Version version)
    : settings_(settings), version_(version), client_(new_client(settings.client_id, this), mosquitto_destroy) {
  mosquitto* client = client_.get();
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                       version == Version::v5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
  mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_connect_v5_callback_set(client, Callbacks::on_greeting);
  mosquitto_publish_v5_callback_set(client, Callbacks::on_acknowledged);
  mosquitto_disconnect_callback_set(client, Callbacks::on_end);
}

MqttSession::~MqttSession() {
  if (greeting_ == 0 && !end_) mosquitto_disconnect(client_.get());
}

void MqttSession::open(const broker::Server& server, const std::string& address, Watchdog& watchdog) {
  server_ = server.text();
  const broker::Access& access = settings_.access;
  if (access.username && mosquitto_username_pw_set(client_.get(), access.username->c_str(),
                                                   access.password ? access.password->c_str() : nullptr) != 0) {
    throw Unreachable("MQTT does not allow this username");
  }
  std::optional<broker::TlsTerms> tls;
  if (server.is_secure) {
    tls.emplace(access, server.tls_name, watchdog.timeout());
    if (const auto protocol = settings_.alpn_for(server)) tls->offer_protocol(*protocol);
    mosquitto_log_callback_set(client_.get(), Callbacks::on_log);
    mosquitto_int_option(client_.get(), MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0);
    mosquitto_void_option(client_.get(), MOSQ_OPT_SSL_CTX, tls->context());
  }
  errno = 0;
  const int error = mosquitto_connect_async(client_.get(), address.c_str(), server.port, keep_alive_seconds);
  if (error != MOSQ_ERR_SUCCESS) note_end(error);
  // A refusal that is quick enough to meet TLS's first write is not reported.
  if (errno == ECONNREFUSED) note_end(MOSQ_ERR_ERRNO);
  while (!greeting_ && !end_ && !watchdog.gives_up()) turn(Watchdog::glance);

  if (greeting_ == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION || greeting_ == CONNACK_REFUSED_PROTOCOL_VERSION) {
    throw VersionRefused("it refuses this version of MQTT");
  }
  if (greeting_.value_or(0) != 0) {
    const auto words_for = *greeting_ < first_refusal ? mosquitto_connack_string : mosquitto_reason_string;
    throw Unreachable(fmt::format("it refused the login: {}", words_for(*greeting_)));
  }
  if (tls && !tls->trouble().empty()) throw Unreachable(tls->trouble());
  if (end_ && tls && tls->is_unanswered()) {
    throw Unreachable("it ended the handshake, as a port does that does not speak TLS: " + end_->error);
  }
  if (end_) throw Unreachable(end_->error);
  if (!greeting_) throw Unreachable("no answer within " + format_duration(watchdog.timeout()));
  if (qos_max_ == 0) throw Unreachable("it offers no QoS 1, and so would acknowledge nothing");
  // The library would drop the flag without a word.
  if (settings_.retain && may_retain_ == 0) throw Unreachable("it does not offer retain");
}

bool MqttSession::keep_alive() {
  turn(0ms);
  return !end_;
}

std::vector<Outcome> MqttSession::publish(const std::vector<broker::Message>& messages, Watchdog& watchdog) {
  broker::Answers<Outcome> answers(messages.size());
  std::size_t next = 0;
  while (!answers.are_complete() && !end_) {
    for (; next < messages.size() && waiting_.size() < window() && !end_; ++next) {
      if (auto refusal = start(messages[next], next)) answers.note(next, std::move(*refusal));
    }
    if (!waiting_.empty()) turn(Watchdog::glance);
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
    if (!end_ && !answers.are_complete() && watchdog.gives_up()) {
      end_ = {.verdict = Verdict::unreachable,
              .error = fmt::format("{} acknowledged nothing for {}", server_, format_duration(watchdog.timeout()))};
    }
  }
  return answers.take(end_.value_or(Outcome()));
}

std::size_t MqttSession::window() const {
  // Past the broker's maximum the library would queue messages, and send them whatever the broker says meanwhile.
  return std::clamp<std::size_t>(window_max_, 1, std::max(window_min, taken_ / taken_for_each_in_window));
}

std::optional<Outcome> MqttSession::start(const broker::Message& message, std::size_t at) {
  const Event& event = *message.event;
  if (packet_bytes_max_ != 0 && packet_bytes(message) > packet_bytes_max_) {
    return Outcome{.verdict = Verdict::rejected,
                   .error = fmt::format("The message is over the broker's limit of {} bytes", packet_bytes_max_)};
  }
  mosquitto_property* properties = nullptr;
  if (version_ == Version::v5 && !event.traceparent.empty()) {
    mosquitto_property_add_string_pair(&properties, MQTT_PROP_USER_PROPERTY, "traceparent", event.traceparent.c_str());
  }
  int id = 0;
  const int error = mosquitto_publish_v5(client_.get(), &id, message.topic.c_str(), static_cast<int>(event.body.size()),
                                         event.body.data(), 1, settings_.retain && !message.is_test, properties);
  if (error == MOSQ_ERR_SUCCESS) {
    waiting_[id] = at;
  } else {
    // What the broker said before it hung up may still be there to read.
    turn(0ms);
    note_end(error);
  }
  mosquitto_property_free_all(&properties);
  return std::nullopt;
}

void MqttSession::turn(Duration longest) {
  if (end_) return;
  mosquitto* client = client_.get();
  pollfd socket{.fd = mosquitto_socket(client), .events = POLLIN | POLLRDHUP};
  if (mosquitto_want_write(client)) socket.events |= POLLOUT;
  // A broker that leaves Nagle's rule on, as Mosquitto does, holds back its acknowledgements until it has ours.
  const int on = 1;
  if (!waiting_.empty()) setsockopt(socket.fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  poll(&socket, 1, static_cast<int>(longest.count()));

  if (!greeting_ && (socket.revents & POLLERR) != 0) {
    errno = pending_error(socket.fd);
    return note_end(MOSQ_ERR_ERRNO);
  }
  int error = MOSQ_ERR_SUCCESS;
  // In a handshake only this call moves TLS on, whichever way the socket is ready.
  if (socket.revents != 0) error = mosquitto_loop_read(client, 1);
  if (error == MOSQ_ERR_SUCCESS && mosquitto_want_write(client)) error = mosquitto_loop_write(client, 1);
  if (error == MOSQ_ERR_SUCCESS) error = mosquitto_loop_misc(client);
  // The library goes on with a handshake whose socket has closed.
  if (error == MOSQ_ERR_SUCCESS && !greeting_ && (socket.revents & (POLLHUP | POLLRDHUP)) != 0) {
    error = MOSQ_ERR_CONN_LOST;
  }
  if (error != MOSQ_ERR_SUCCESS) note_end(error);
}

void MqttSession::note_end(int reason) {
  if (end_) return;
  // A 3.1.1 broker refuses 5 in its own format. From 2.0.12 the library calls that malformed, and reports no greeting.
  if (reason == MOSQ_ERR_MALFORMED_PACKET && version_ == Version::v5 && !greeting_) {
    greeting_ = MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION;
  }
  if (reason >= first_refusal) {
    end_ = outcome_of(reason);
  } else if (greeting_ != 0) {
    end_ = {.verdict = Verdict::unreachable, .error = error_of(reason)};
  } else if (reason == MOSQ_ERR_PROTOCOL && version_ == Version::v5) {
    // Later libraries end the connection at a reason code that is out of place, and do not tell which it was.
    end_ = {
        .verdict = Verdict::failed,
        .error = "The broker gave an answer that MQTT does not allow, as Mosquitto does over its message_size_limit"};
  } else {
    end_ = {.verdict = reason == MOSQ_ERR_KEEPALIVE ? Verdict::unreachable : Verdict::failed,
            .error = fmt::format("Lost the connection to {}: {}", server_, error_of(reason))};
  }
  // It does not say which message it minded.
  end_->whole_batch = end_->verdict != Verdict::unreachable && end_->verdict != Verdict::throttled;
}

}  // namespace outboxd::mqtt
