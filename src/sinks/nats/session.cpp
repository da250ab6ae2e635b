#include "sinks/nats/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <tuple>
#include <utility>

#include "base/mutex.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "base/worker.hpp"
#include "sinks/broker/tls.hpp"
#include "sinks/nats/message_id.hpp"

namespace outboxd::nats {
namespace {

using broker::Unreachable;
using broker::Watchdog;
using Options = std::unique_ptr<natsOptions, void (*)(natsOptions*)>;
using OwnedMessage = std::unique_ptr<natsMsg, void (*)(natsMsg*)>;

/// Connecting and writing cannot be interrupted, so a box that is stopping may wait this long.
constexpr Duration blocking_max = 30s;
/// A message that the server forbids gets no reply. Those that it allows have this long to get theirs.
constexpr Duration wait_after_refusal = 1s;
constexpr Duration ping_interval = 1min;

/// The library's words for this thread's last error, without the place in its source.
std::string last_error(natsStatus status) {
  const char* told = nats_GetLastError(nullptr);
  std::string_view text = told == nullptr ? "" : told;
  if (const auto place = text.find("): "); text.starts_with('(') && place != std::string_view::npos) {
    text.remove_prefix(place + 3);
  }
  return std::string(trim(text).empty() ? natsStatus_GetText(status) : trim(text));
}

void insist(natsStatus status) {
  if (status != NATS_OK) throw Unreachable(last_error(status));
}

Options options_for(const Settings& settings, const std::string& url, Duration timeout) {
  natsOptions* options = nullptr;
  insist(natsOptions_Create(&options));
  Options owned(options, natsOptions_Destroy);
  insist(natsOptions_SetURL(options, url.c_str()));
  insist(natsOptions_SetName(options, "outboxd"));
  insist(natsOptions_SetAllowReconnect(options, false));
  insist(natsOptions_SetTimeout(options, timeout.count()));
  insist(natsOptions_SetWriteDeadline(options, timeout.count()));
  insist(natsOptions_SetPingInterval(options, ping_interval.count()));
  // Else each batch waits a millisecond for more.
  insist(natsOptions_SetSendAsap(options, true));
  // Else it prints them. They are asked for when they matter.
  const auto ignore = [](natsConnection* /*connection*/, natsSubscription* /*of*/, natsStatus /*error*/,
                         void* /*data*/) {};
  insist(natsOptions_SetErrorHandler(options, ignore, nullptr));

  const broker::Access& access = settings.access;
  if (access.username) {
    insist(natsOptions_SetUserInfo(options, access.username->c_str(), access.password.value_or("").c_str()));
  }
  if (settings.token) insist(natsOptions_SetToken(options, settings.token->c_str()));
  if (settings.credentials_file) {
    insist(natsOptions_SetUserCredentialsFromFiles(options, settings.credentials_file->c_str(), nullptr));
  }
  return owned;
}

std::string why_not_connected(natsStatus status, Duration timeout) {
  switch (status) {
    case NATS_NO_SERVER: return "nothing accepts a connection there";
    case NATS_TIMEOUT: return "no answer within " + format_duration(timeout);
    case NATS_CONNECTION_CLOSED: return "it hung up";
    case NATS_SECURE_CONNECTION_WANTED: return "it offers no TLS";
    case NATS_CONNECTION_AUTH_FAILED: return "it refused the login: " + last_error(status);
    default: return last_error(status);
  }
}

/// The outcome of each reply. The messages whose replies have `mark` get theirs from `follow_up` instead.
template <typename FollowUp>
std::vector<Outcome> outcomes_of(const std::vector<broker::Message>& messages, std::vector<Reply> replies,
                                 bool Reply::*mark, const FollowUp& follow_up) {
  std::vector<broker::Message> marked;
  for (std::size_t at = 0; at < replies.size(); ++at) {
    if (replies[at].*mark) marked.push_back(messages[at]);
  }
  std::vector<Outcome> later = marked.empty() ? std::vector<Outcome>() : follow_up(marked);
  auto next = later.begin();
  std::vector<Outcome> outcomes;
  outcomes.reserve(replies.size());
  for (Reply& reply : replies) outcomes.push_back(std::move(reply.*mark ? *next++ : reply.outcome));
  return outcomes;
}

std::vector<Outcome> move_to_next_ids(const std::vector<broker::Message>& messages) {
  std::vector<Outcome> outcomes(messages.size());
  std::ranges::transform(messages, outcomes.begin(), move_to_next_id);
  return outcomes;
}

}  // namespace

/// Carries replies from the library's thread, which may outlast the session.
class NatsSession::Inbox {
 public:
  static void on_reply(natsConnection* /*connection*/, natsSubscription* /*of*/, natsMsg* reply, void* share) {
    Inbox& inbox = **static_cast<std::shared_ptr<Inbox>*>(share);
    {
      const Lock lock(inbox.mutex_);
      inbox.replies_.emplace_back(reply, natsMsg_Destroy);
    }
    inbox.bell_.ring();
  }

  static void on_last_reply(void* share) { delete static_cast<std::shared_ptr<Inbox>*>(share); }

  std::vector<OwnedMessage> take(Duration longest) EXCLUDES(mutex_) {
    bell_.sleep_at_most(longest);
    const Lock lock(mutex_);
    return std::exchange(replies_, {});
  }

 private:
  Bell bell_;
  Mutex mutex_;
  std::vector<OwnedMessage> replies_ GUARDED_BY(mutex_);
};

NatsSession::NatsSession(const Settings& settings, const broker::Server& server, const std::string& address,
                         Duration timeout)
    : server_(server.text()), inbox_(std::make_shared<Inbox>()) {
  timeout = std::min(timeout, blocking_max);
  const Options options = options_for(settings, "nats://" + broker::with_port(address, server.port), timeout);
  if (server.is_secure) insist(natsOptions_SetSecure(options.get(), true));
  // Also for nats://, since a server may ask for TLS.
  const broker::TlsTerms tls(settings.access, server.tls_name, timeout);
  natsConnection* connection = nullptr;
  const Duration deadline = system_clock().steady() + timeout;
  natsStatus status = natsConnection_Connect(&connection, options.get());
  connection_.reset(connection);
  if (status != NATS_OK && system_clock().steady() >= deadline) status = NATS_TIMEOUT;
  if (status != NATS_OK) throw Unreachable(tls.trouble().empty() ? why_not_connected(status, timeout) : tls.trouble());
  listen_for_replies(timeout);
}

void NatsSession::listen_for_replies(Duration timeout) {
  reply_prefix_ = fmt::format("_INBOX.{:016x}.", system_random().next());
  auto share = std::make_unique<std::shared_ptr<Inbox>>(inbox_);
  natsSubscription* subscription = nullptr;
  insist(natsConnection_Subscribe(&subscription, connection_.get(), (reply_prefix_ + '*').c_str(), Inbox::on_reply,
                                  share.get()));
  subscription_.reset(subscription);
  insist(natsSubscription_SetOnCompleteCB(subscription, Inbox::on_last_reply, share.get()));
  std::ignore = share.release();
  insist(natsConnection_FlushTimeout(connection_.get(), timeout.count()));
  const char* refusal = nullptr;
  if (natsConnection_GetLastError(connection_.get(), &refusal) == NATS_NOT_PERMITTED) throw Unreachable(refusal);
}

bool NatsSession::keep_alive() {
  // Late replies, and second ones from a subscriber beside the stream.
  inbox_->take(0ms);
  return !end_ && !natsConnection_IsClosed(connection_.get());
}

std::vector<Outcome> NatsSession::publish(const std::vector<broker::Message>& messages, Watchdog& watchdog) {
  return outcomes_of(messages, ask(messages, Purpose::store, watchdog), &Reply::is_id_in_doubt,
                     [&](const auto& doubtful) { return end_doubts(doubtful, watchdog); });
}

std::vector<Outcome> NatsSession::end_doubts(const std::vector<broker::Message>& messages, Watchdog& watchdog) {
  // Behind a fence no earlier try is still being stored, so an id that is in doubt even then is spent.
  const auto ask_again = [&](const auto& fenced) {
    return outcomes_of(fenced, ask(fenced, Purpose::store, watchdog), &Reply::is_id_in_doubt, move_to_next_ids);
  };
  return outcomes_of(messages, ask(messages, Purpose::fence, watchdog), &Reply::is_condition_unmet, ask_again);
}

std::vector<Reply> NatsSession::ask(const std::vector<broker::Message>& messages, Purpose purpose, Watchdog& watchdog) {
  broker::Answers<Reply> answers(messages.size());
  const std::size_t first = std::exchange(sent_, sent_ + messages.size());
  const auto collect = [&](Duration longest) {
    for (const OwnedMessage& reply : inbox_->take(longest)) {
      const std::string_view subject = natsMsg_GetSubject(reply.get());
      const auto at =
          static_cast<std::size_t>(parse_integer(subject.substr(subject.rfind('.') + 1)).value_or(-1)) - first;
      if (at >= messages.size()) continue;
      const std::string_view body(natsMsg_GetData(reply.get()), natsMsg_GetDataLength(reply.get()));
      const bool is_unheard = natsMsg_IsNoResponders(reply.get());
      if (answers.note(at, is_unheard ? Reply{.outcome = no_stream_for(messages[at].topic)} : read_reply(body))) {
        watchdog.note_progress();
      }
    }
  };

  for (std::size_t at = 0; at < messages.size() && !end_; ++at) {
    const natsStatus status = send(messages[at], purpose, first + at);
    if (status == NATS_MAX_PAYLOAD) {
      answers.note(at, {.outcome = {.verdict = Verdict::rejected,
                                    .error = fmt::format("The message is over the server's max_payload of {} bytes",
                                                         natsConnection_GetMaxPayload(connection_.get()))}});
    } else if (status != NATS_OK) {
      end_ = {.verdict = Verdict::unreachable,
              .error = fmt::format("Lost the connection to {}: {}", server_, natsStatus_GetText(status))};
    }
    collect(0ms);
    if (!end_ && watchdog.gives_up()) end_ = end_of_waiting(watchdog);
  }
  while (!answers.are_complete() && !end_) {
    collect(Watchdog::glance);
    if (!answers.are_complete()) end_ = end_of_waiting(watchdog);
  }
  return answers.take({.outcome = end_.value_or(Outcome())});
}

natsStatus NatsSession::send(const broker::Message& message, Purpose purpose, std::size_t number) {
  const Event& event = *message.event;
  natsMsg* made = nullptr;
  natsStatus status = natsMsg_Create(&made, message.topic.c_str(), (reply_prefix_ + std::to_string(number)).c_str(),
                                     event.body.data(), static_cast<int>(event.body.size()));
  const OwnedMessage owned(made, natsMsg_Destroy);
  // A fence has the event's body too, since a subscriber beside the stream receives it.
  if (status == NATS_OK) {
    status = purpose == Purpose::store ? natsMsgHeader_Set(made, "Nats-Msg-Id", message_id(message).c_str())
                                       : natsMsgHeader_Set(made, "Nats-Expected-Last-Msg-Id", "outboxd-fence");
  }
  if (status == NATS_OK && !event.traceparent.empty()) {
    status = natsMsgHeader_Set(made, "traceparent", event.traceparent.c_str());
  }
  return status == NATS_OK ? natsConnection_PublishMsg(connection_.get(), made) : status;
}

std::optional<Outcome> NatsSession::end_of_waiting(const Watchdog& watchdog) {
  const char* told = nullptr;
  const natsStatus trouble = natsConnection_GetLastError(connection_.get(), &told);
  if (natsConnection_IsClosed(connection_.get())) {
    const std::string cause = told != nullptr && *told != '\0' ? told : "it hung up";
    return Outcome{.verdict = Verdict::unreachable,
                   .error = fmt::format("Lost the connection to {}: {}", server_, cause)};
  }
  if (trouble == NATS_NOT_PERMITTED && (watchdog.stalled_for() >= wait_after_refusal || watchdog.gives_up())) {
    // Like HTTP's 403: it may hold for one subject or for all.
    return Outcome{.verdict = Verdict::unavailable, .error = fmt::format("The server said: {}", told)};
  }
  if (!watchdog.gives_up()) return std::nullopt;
  return Outcome{.verdict = Verdict::unreachable,
                 .error = fmt::format("No JetStream stream acknowledged anything for {} at {}",
                                      format_duration(watchdog.timeout()), server_)};
}

std::vector<std::string> NatsSession::peers() {
  char** urls = nullptr;
  int count = 0;
  if (natsConnection_GetDiscoveredServers(connection_.get(), &urls, &count) != NATS_OK) return {};
  using Owned = std::unique_ptr<void, void (*)(void*)>;
  const Owned list(static_cast<void*>(urls), std::free);
  std::vector<std::string> peers;
  for (char* url : std::span(urls, static_cast<std::size_t>(count))) {
    const Owned owned(url, std::free);
    peers.emplace_back(url);
  }
  return peers;
}

}  // namespace outboxd::nats
