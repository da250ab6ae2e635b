#include "sources/mqtt/subscriber.hpp"

#include <fmt/core.h>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "sources/arrivals.hpp"
#include "sources/record_fields.hpp"
#include "store/store.hpp"

namespace outboxd::mqtt {
namespace {

/// For the broker to let us in, and again to answer the subscription.
constexpr Duration patience = 15s;

std::optional<JsonText> as_json(const std::string& payload) try {
  return JsonText::parse(payload, JsonText::depth_max - 1);
} catch (const Problem&) {
  return std::nullopt;
}

bool is_retained(const Message& message) { return message.details.view()["retained"].is_true(); }

}  // namespace

Subscriber::Subscriber(const InletContext& context, EgressPolicy policy)
    : store_(context.store),
      random_(context.random),
      arrivals_(context.arrivals),
      collection_(context.settings["collection"].string()),
      filter_(context.settings["topic"].string()),
      id_(id_template_of(context.settings)),
      session_expiry_(Fields(context.settings).duration("session_expiry").value()),
      login_(Login::read(context.settings)),
      dialer_(login_.access.servers, std::move(policy)),
      watchdog_(patience, stopping_) {}

Draft Subscriber::draft(const Message& message) const {
  const JsonView topic = message.details.view()["topic"];
  JsonWriter out;
  out.begin_object().field("topic", topic);
  if (const auto json = as_json(message.body)) {
    out.field("payload", *json);
  } else if (is_utf8(message.body)) {
    out.field("payload", message.body);
  } else {
    out.field("payload", base64_encode(message.body)).field("encoding", "base64");
  }
  Draft draft{.key = {.collection = collection_}, .data = out.end_object().take_json()};
  if (id_) {
    draft.key.id = render_id(*id_, draft.data.view());
  } else if (is_retained(message)) {
    // A broker that has lost the session sends it once more.
    draft.identity = hex_encode(sha256({topic.text(), message.body}));
  }
  return draft;
}

void Subscriber::write_status(JsonWriter& out) const { out.field("subscribed", is_subscribed_.load()); }

Duration Subscriber::run_once() try {
  if (!subscription_) connect();
  receive();
  return 0ms;
} catch (...) {
  // What was not committed has not been acknowledged, so the broker keeps it for the next connection.
  subscription_.reset();
  is_subscribed_ = false;
  throw;
}

void Subscriber::connect() {
  if (const std::string state = arrivals_.state(*store_.readers().for_worker()); state.empty()) {
    remember({.nonce = hex_encode(random_.bytes(8))});
  } else {
    const JsonText parsed = JsonText::parse(state);
    const JsonView saved = parsed.view();
    session_ = {saved["nonce"].string(), saved["filter"].string(), saved["has_retained"].is_true()};
  }
  if (login_.client_id.empty()) {
    // With the box's name, since boxes made from one image would push each other out. 23 letters and digits suit
    // every broker.
    login_.client_id = "outboxd" + hex_encode(sha256({session_.nonce, store_.source()}).substr(0, 8));
  }
  watchdog_.note_progress();
  const auto attempt = [&](const broker::Server& server, const std::string& address) {
    with_known_version(login_, [&](Version version) {
      subscription_ = std::make_unique<Subscription>(login_, version, session_expiry_);
      subscription_->connection().open(server, address, watchdog_);
    });
  };
  dialer_.dial(attempt, watchdog_);
  watchdog_.note_progress();
  if (!subscription_->connection().terms().resumes || session_.filter != filter_) {
    remember({session_.nonce, session_.filter});
  }
  subscription_->subscribe(filter_, session_.filter, session_.has_retained);
}

void Subscriber::receive() {
  Connection& connection = subscription_->connection();
  const bool was_granted = subscription_->is_granted();
  const std::vector<Message> messages = subscription_->receive();
  if (!messages.empty()) {
    // MQTT acknowledges in order, so to hold one message back would stop every sensor, until the broker dropped theirs.
    arrivals_.take(*this, messages, Overflow::dropped);
    watchdog_.note_progress();
  }
  connection.acknowledge();
  if (const auto& end = connection.end()) throw broker::Unreachable(end->error);
  if (was_granted) {
    // The retained messages come first.
    remember({session_.nonce, filter_, session_.has_retained || messages.empty() || !is_retained(messages.back())});
    arrivals_.note_working();
    is_subscribed_ = true;
  } else if (!subscription_->is_granted() && watchdog_.stalled_for() >= patience) {
    throw broker::Unreachable(
        fmt::format("{} has not answered the subscription for {}", connection.server(), format_duration(patience)));
  }
}

void Subscriber::remember(const Session& session) {
  if (session == session_) return;
  JsonWriter out;
  out.begin_object().field("nonce", session.nonce).field("filter", session.filter);
  const std::string state = out.field("has_retained", session.has_retained).end_object().take();
  store_.writer().write([&](Transaction& transaction) { arrivals_.save_state(transaction, state); });
  session_ = session;
}

}  // namespace outboxd::mqtt
