#include "sinks/mqtt/connection.hpp"

#include <fmt/core.h>
#include <mosquitto.h>
#include <mqtt_protocol.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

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

class VersionRefused : public Unreachable {
 public:
  using Unreachable::Unreachable;
};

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

mosquitto* new_client(const std::string& id, bool is_clean, void* owner) {
  [[maybe_unused]] static const int started = mosquitto_lib_init();
  mosquitto* client = mosquitto_new(id.c_str(), is_clean, owner);
  if (client == nullptr) throw Unreachable("the MQTT client cannot start: " + error_text(errno));
  return client;
}

}  // namespace

void with_known_version(const Login& login, const std::function<void(Version)>& open) {
  // 5 comes first, since in 3.1.1 a broker has no way to say that it did not take a message.
  try {
    return open(login.protocol == "3.1.1" ? Version::v3_1_1 : Version::v5);
  } catch (const VersionRefused&) {
    if (login.protocol != "auto") throw;
  }
  open(Version::v3_1_1);
}

Outcome outcome_of(int reason) {
  if (reason < first_refusal) return {.verdict = Verdict::delivered};
  const Verdict verdict = verdict_of(reason);
  return {.verdict = verdict,
          .error = fmt::format("The broker said: {}", mosquitto_reason_string(reason)),
          .retry_after = verdict == Verdict::throttled ? std::optional(broker::quota_wait) : std::nullopt};
}

struct Connection::Callbacks {
  static Connection& self(void* owner) { return *static_cast<Connection*>(owner); }

  static void on_greeting(mosquitto* /*client*/, void* owner, int reason, int flags, const mosquitto_property* said) {
    self(owner).greeting_ = reason;
    Terms& terms = self(owner).terms_;
    terms.resumes = (flags & 1) != 0;
    mosquitto_property_read_int32(said, MQTT_PROP_MAXIMUM_PACKET_SIZE, &terms.packet_bytes_max, false);
    mosquitto_property_read_int16(said, MQTT_PROP_RECEIVE_MAXIMUM, &terms.window_max, false);
    mosquitto_property_read_byte(said, MQTT_PROP_MAXIMUM_QOS, &terms.qos_max, false);
    mosquitto_property_read_byte(said, MQTT_PROP_RETAIN_AVAILABLE, &terms.may_retain, false);
  }

  static void on_published(mosquitto* /*client*/, void* owner, int id, int reason,
                           const mosquitto_property* /*properties*/) {
    self(owner).listener_.on_answer(id, reason);
  }

  static void on_subscribed(mosquitto* /*client*/, void* owner, int id, int count, const int* granted) {
    self(owner).listener_.on_answer(id, count > 0 ? *granted : first_refusal);
  }

  static void on_message(mosquitto* /*client*/, void* owner, const mosquitto_message* message) {
    Connection& connection = self(owner);
    if (!connection.listener_.on_message) return;
    ++connection.unacknowledged_;
    connection.listener_.on_message(*message);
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

Connection::Connection(const Login& login, Version version, Listener listener, std::optional<LastingSession> lasting)
    : login_(login),
      version_(version),
      listener_(std::move(listener)),
      client_(new_client(login.client_id, !lasting, this), mosquitto_destroy) {
  mosquitto* client = client_.get();
  mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION,
                       version == Version::v5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
  mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
  mosquitto_connect_v5_callback_set(client, Callbacks::on_greeting);
  mosquitto_publish_v5_callback_set(client, Callbacks::on_published);
  mosquitto_subscribe_callback_set(client, Callbacks::on_subscribed);
  mosquitto_message_callback_set(client, Callbacks::on_message);
  mosquitto_disconnect_callback_set(client, Callbacks::on_end);
  if (lasting) ask_for(*lasting);
}

Connection::~Connection() {
  if (greeting_ != 0 || end_ || unacknowledged_ > 0) return;
  mosquitto_disconnect(client());
  write();
}

void Connection::ask_for(const LastingSession& session) {
  // The library sends a PUBACK before it shows the message. Told that it has threads, it only queues what it would
  // send.
  mosquitto_threaded_set(client(), true);
  if (version_ != Version::v5) return;
  mosquitto_int_option(client(), MOSQ_OPT_RECEIVE_MAXIMUM, session.window);
  mosquitto_property* asked = nullptr;
  mosquitto_property_add_int32(&asked, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                               static_cast<std::uint32_t>(session.expiry / 1s));
  mosquitto_property_add_int32(&asked, MQTT_PROP_MAXIMUM_PACKET_SIZE, session.packet_bytes_max);
  // Only the call that blocks takes properties. Without a host it keeps them for the next connection, and returns.
  mosquitto_connect_bind_v5(client(), nullptr, 0, keep_alive_seconds, nullptr, asked);
  mosquitto_property_free_all(&asked);
}

void Connection::open(const broker::Server& server, const std::string& address, Watchdog& watchdog) {
  server_ = server.text();
  const broker::Access& access = login_.access;
  if (access.username && mosquitto_username_pw_set(client_.get(), access.username->c_str(),
                                                   access.password ? access.password->c_str() : nullptr) != 0) {
    throw Unreachable("MQTT does not allow this username");
  }
  std::optional<broker::TlsTerms> tls;
  if (server.is_secure) {
    tls.emplace(access, server.tls_name, watchdog.timeout());
    if (const auto protocol = login_.alpn_for(server)) tls->offer_protocol(*protocol);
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
  if (terms_.qos_max == 0) throw Unreachable("it offers no QoS 1, and so nothing would be acknowledged");
}

void Connection::turn(Duration longest, bool awaits_answers) {
  if (end_) return;
  mosquitto* client = client_.get();
  pollfd socket{.fd = mosquitto_socket(client), .events = POLLIN | POLLRDHUP};
  if (unacknowledged_ == 0 && mosquitto_want_write(client)) socket.events |= POLLOUT;
  // A broker that leaves Nagle's rule on, as Mosquitto does, holds back its acknowledgements until it has ours.
  const int on = 1;
  if (awaits_answers) setsockopt(socket.fd, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  poll(&socket, 1, static_cast<int>(longest.count()));

  if (!greeting_ && (socket.revents & POLLERR) != 0) {
    errno = pending_error(socket.fd);
    return note_end(MOSQ_ERR_ERRNO);
  }
  int error = MOSQ_ERR_SUCCESS;
  // In a handshake only this call moves TLS on, whichever way the socket is ready.
  if (socket.revents != 0) error = mosquitto_loop_read(client, 1);
  if (error == MOSQ_ERR_SUCCESS) error = write();
  if (error == MOSQ_ERR_SUCCESS) error = mosquitto_loop_misc(client);
  // The library goes on with a handshake whose socket has closed.
  if (error == MOSQ_ERR_SUCCESS && !greeting_ && (socket.revents & (POLLHUP | POLLRDHUP)) != 0) {
    error = MOSQ_ERR_CONN_LOST;
  }
  if (error != MOSQ_ERR_SUCCESS) note_end(error);
}

bool Connection::read() {
  if (end_) return false;
  const std::size_t before = unacknowledged_;
  if (const int error = mosquitto_loop_read(client(), 1); error != MOSQ_ERR_SUCCESS) note_end(error);
  return unacknowledged_ > before;
}

void Connection::acknowledge() {
  unacknowledged_ = 0;
  if (end_) return;
  // Each is a write of its own, and would be a packet of its own.
  const auto cork = [&](int on) { setsockopt(mosquitto_socket(client()), IPPROTO_TCP, TCP_CORK, &on, sizeof on); };
  cork(1);
  if (const int error = write(); error != MOSQ_ERR_SUCCESS) return note_end(error);
  cork(0);
}

int Connection::write() {
  if (unacknowledged_ > 0 || !mosquitto_want_write(client())) return MOSQ_ERR_SUCCESS;
  return mosquitto_loop_write(client(), 1);
}

void Connection::note_end(int reason) {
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
