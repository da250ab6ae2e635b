#include "sinks/kafka/producer.hpp"

#include <librdkafka/rdkafka.h>
#include <sys/socket.h>
#include <syslog.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <stdexcept>
#include <utility>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/secrets.hpp"
#include "net/ca_bundle.hpp"

namespace outboxd {
namespace {

/// Over a slow link, logging in and finding the leaders can take a new producer longer than one `timeout`.
constexpr int setbacks_while_starting_max = 3;

KafkaProperties properties_of(const ProducerPlan& plan) {
  KafkaProperties properties{
      {"bootstrap.servers", plan.settings.brokers},
      {"client.id", "outboxd"},
      // Off by default. Without it librdkafka's own resends can repeat and reorder messages.
      {"enable.idempotence", "true"},
      {"acks", "all"},
      // What Java clients use, so that both put a key on the same partition.
      {"partitioner", "murmur2_random"},
      // The default is 1 GiB.
      {"queue.buffering.max.kbytes", "16384"},
      // Room for the largest event, so that the topic's own limit decides.
      {"message.max.bytes", "2097152"},
      // Batches come ready-made, and the next waits for this one.
      {"linger.ms", "1"},
      {"socket.nagle.disable", "true"},
      {"socket.keepalive.enable", "true"},
      {"reconnect.backoff.max.ms", "2000"},
      // A message that we have given up on should not stay behind and be sent beside its retry.
      {"message.timeout.ms", std::to_string(std::max<Duration>(plan.timeout, 100ms).count())},
      // Names a missing topic before the timeout can hide it.
      {"topic.metadata.propagation.max.ms", std::to_string(plan.timeout.count() / 4)},
  };
  const KafkaProperties& given = plan.settings.properties;
  // Beside ssl.ca.pem, librdkafka would trust both.
  if (std::ranges::none_of(given, [](const auto& property) { return property.first.starts_with("ssl.ca."); })) {
    properties.emplace_back("ssl.ca.location", system_ca_bundle());
  }
  if (const auto& identity = plan.settings.identity) {
    properties.insert(properties.end(), {{"security.protocol", "ssl"},
                                         {"ssl.certificate.location", identity->certificate_file},
                                         {"ssl.key.location", identity->key_file}});
  }
  properties.insert(properties.end(), given.begin(), given.end());
  return properties;
}

Verdict verdict_of(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_MSG_SIZE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD: return Verdict::rejected;
    // A missing or forbidden topic is as good as no broker: no message is to blame, and none can get through.
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR__SSL:
    // So is a cluster that is short of brokers or of disk.
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    // And one that does not take our clock or our properties.
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_INVALID_REQUIRED_ACKS:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_VERSION:
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT:
    case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
    case RD_KAFKA_RESP_ERR__TRANSPORT:
    case RD_KAFKA_RESP_ERR__QUEUE_FULL: return Verdict::unreachable;
    case RD_KAFKA_RESP_ERR_THROTTLING_QUOTA_EXCEEDED: return Verdict::throttled;
    default: return Verdict::failed;
  }
}

}  // namespace

struct Producer::Callbacks {
  static Producer& self(void* opaque) { return *static_cast<Producer*>(opaque); }

  /// Only this tells what became of a message: `flush` also succeeds after failures.
  static void on_report(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* opaque) {
    Producer& producer = self(opaque);
    const auto ticket = reinterpret_cast<std::uintptr_t>(message->_private);
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) return report_error(producer, ticket, message->err, true);
    producer.last_error_.clear();
    // What held it up until now was only its start.
    if (!std::exchange(producer.has_delivered_, true)) producer.setbacks_ = 0;
    producer.report_(ticket, {.verdict = Verdict::delivered});
  }

  /// A broker judges all that a request holds for one partition together.
  static void report_error(Producer& producer, std::uintptr_t ticket, rd_kafka_resp_err_t error, bool by_broker) {
    // The fault speaks for every message that the producer still holds.
    if (note_fatal_error(producer)) return;
    const Verdict verdict = verdict_of(error);
    std::string text = fmt::format("Kafka topic {}: {}", producer.plan_.settings.topic, rd_kafka_err2str(error));
    if (error == RD_KAFKA_RESP_ERR_INVALID_RECORD) text += ". A compacted topic takes only events that have a subject";
    producer.report_(ticket,
                     {.verdict = verdict,
                      .error = verdict == Verdict::unreachable ? producer.with_cause(text) : text,
                      .whole_batch = by_broker && (verdict == Verdict::rejected || verdict == Verdict::failed)});
  }

  static bool note_fatal_error(Producer& producer) {
    std::array<char, 512> reason{};
    if (rd_kafka_fatal_error(producer.handle_, reason.data(), reason.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) {
      return false;
    }
    producer.fault_ = fmt::format("The Kafka producer must start again: {}", reason.data());
    return true;
  }

  static void on_error(rd_kafka_t* /*handle*/, int error, const char* reason, void* opaque) {
    Producer& producer = self(opaque);
    if (note_fatal_error(producer)) return;
    if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
      producer.all_down_ = true;
    } else {
      producer.last_error_ = reason;
      // The broker blames the password.
      const auto warning = scram_warning(producer.plan_.settings.properties);
      if (warning && error == RD_KAFKA_RESP_ERR__AUTHENTICATION) producer.last_error_ += "; " + *warning;
    }
  }

  /// A broker takes the request that exceeds a quota, and then ignores the connection for this long.
  static void on_throttle(rd_kafka_t* /*handle*/, const char* /*broker*/, std::int32_t /*broker_id*/, int milliseconds,
                          void* opaque) {
    Duration& until = self(opaque).muted_until_;
    until = std::max(until, system_clock().steady() + milliseconds * 1ms);
  }

  /// On librdkafka's threads. Sees every address, also those that the cluster itself advertises.
  static int on_connect(int socket, const sockaddr* address, int length, const char* /*broker*/, void* opaque) {
    Producer& producer = self(opaque);
    const auto ip = IpAddress::of_socket(*address);
    if (auto refusal = ip ? producer.plan_.policy.refusal(*ip) : "Only IP addresses are allowed") {
      const Lock lock(producer.refusal_mutex_);
      producer.refusal_ = std::move(*refusal);
      return EACCES;
    }
    // Else the kernel goes on sending what a closed connection held, and an old event can land after its successors.
    const linger discard{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &discard, sizeof discard);
    return connect(socket, address, static_cast<socklen_t>(length)) == 0 || errno == EINPROGRESS ? 0 : errno;
  }

  /// On any thread.
  static void on_log(const rd_kafka_t* handle, int level, const char* facility, const char* line) {
    const ProducerPlan& plan = self(rd_kafka_opaque(handle)).plan_;
    std::string text = line;
    for (const std::string& secret : plan.secrets) replace_all(text, secret, secret_mask);
    // A failed connection comes with every probe, and the destination's status already tells of it.
    if (level <= LOG_WARNING && std::string_view(facility) != "FAIL") {
      log::warn("destination {}: librdkafka: {}", plan.destination, text);
    } else {
      log::debug("destination {}: librdkafka: {}", plan.destination, text);
    }
  }

  static void on_news(rd_kafka_t* /*handle*/, void* bell) { static_cast<Bell*>(bell)->ring(); }
};

Producer::Producer(const ProducerPlan& plan, Bell& bell, Report report) : plan_(plan), report_(std::move(report)) {
  try {
    if (plan.settings.identity) certificate_ = plan.settings.identity->certificate_now();
  } catch (const std::runtime_error& fault) {
    fault_ = fault.what();
    return;
  }
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  rd_kafka_conf_set_opaque(conf, this);
  rd_kafka_conf_set_dr_msg_cb(conf, Callbacks::on_report);
  rd_kafka_conf_set_error_cb(conf, Callbacks::on_error);
  rd_kafka_conf_set_throttle_cb(conf, Callbacks::on_throttle);
  rd_kafka_conf_set_connect_cb(conf, Callbacks::on_connect);
  rd_kafka_conf_set_log_cb(conf, Callbacks::on_log);

  std::array<char, 512> error{};
  const bool configured = std::ranges::all_of(properties_of(plan), [&](const auto& property) {
    return rd_kafka_conf_set(conf, property.first.c_str(), property.second.c_str(), error.data(), error.size()) ==
           RD_KAFKA_CONF_OK;
  });
  if (configured) handle_ = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error.data(), error.size());
  if (handle_ == nullptr) {
    rd_kafka_conf_destroy(conf);
    fault_ = fmt::format("The Kafka producer cannot start: {}", error.data());
    return;
  }
  queue_ = rd_kafka_queue_get_main(handle_);
  rd_kafka_queue_cb_event_enable(queue_, Callbacks::on_news, &bell);
}

Producer::~Producer() {
  if (handle_ == nullptr) return;
  rd_kafka_queue_cb_event_enable(queue_, nullptr, nullptr);
  rd_kafka_queue_destroy(queue_);
  // Else it warns of the messages that it drops, which the queue still holds for us.
  report_ = [](auto&&...) {};
  rd_kafka_purge(handle_, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(handle_, 0);
  rd_kafka_destroy(handle_);
}

void Producer::produce(const Event& event, std::uintptr_t ticket) {
  rd_kafka_headers_t* headers = rd_kafka_headers_new(3);
  const auto add_header = [&](const char* name, std::string_view value) {
    if (!value.empty()) rd_kafka_header_add(headers, name, -1, value.data(), std::ssize(value));
  };
  add_header("id", event.id());
  add_header("type", event.type);
  add_header("traceparent", event.traceparent);

  const char* key = event.subject ? event.subject->data() : nullptr;
  const std::size_t key_bytes = event.subject ? event.subject->size() : 0;
  // A number and no pointer, because a report can come long after its batch has gone.
  void* opaque = reinterpret_cast<void*>(ticket);  // NOLINT(performance-no-int-to-ptr)
  const auto error = rd_kafka_producev(handle_, RD_KAFKA_V_TOPIC(plan_.settings.topic.c_str()),
                                       RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key, key_bytes),
                                       RD_KAFKA_V_VALUE(const_cast<char*>(event.body.data()), event.body.size()),
                                       RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(opaque), RD_KAFKA_V_END);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  // What fails here, such as an oversize message, gets no report.
  rd_kafka_headers_destroy(headers);
  Callbacks::report_error(*this, ticket, error, false);
}

void Producer::poll() {
  while (handle_ != nullptr && rd_kafka_poll(handle_, 0) > 0) continue;
  if (all_down_ && !fault_) fault_ = with_cause("No Kafka broker can be reached");
}

bool Producer::is_stale() const { return setbacks_ >= (has_delivered_ ? 1 : setbacks_while_starting_max); }

Duration Producer::quota_wait() const { return std::max<Duration>(muted_until_ - system_clock().steady(), 0ms); }

bool Producer::has_old_certificate() const {
  try {
    return plan_.settings.identity && plan_.settings.identity->certificate_now() != certificate_;
  } catch (const std::runtime_error&) {
    // The one in hand serves until there is another.
    return false;
  }
}

std::string Producer::with_cause(const std::string& text, std::string_view guess) const {
  if (last_error_.empty()) return guess.empty() ? text : fmt::format("{}. {}", text, guess);
  const Lock lock(refusal_mutex_);
  // Our own refusal looks like any other failed connection to librdkafka.
  return text + ": " + (refusal_.empty() ? last_error_ : refusal_);
}

}  // namespace outboxd
