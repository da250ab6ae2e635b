#include "sources/webhook/inbox.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "sources/arrivals.hpp"
#include "sources/record_fields.hpp"
#include "sources/source_limits.hpp"
#include "sources/webhook/verifier.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

using Fate = Arrival::Fate;

std::vector<std::string> keys_of(const Provider& provider, JsonView settings) {
  std::vector<std::string> keys;
  for (const char* name : {"secret", "previous_secret"}) {
    if (settings[name].is(JsonType::string)) keys.push_back(provider.key_of(settings[name].string()));
  }
  return keys;
}

JsonText parse_body(const Provider& provider, std::string_view body) {
  constexpr std::string_view form_start = "payload=";
  if (!provider.may_send_form || !body.starts_with(form_start)) return JsonText::parse(body);
  std::string payload(body.substr(form_start.size()));
  std::ranges::replace(payload, '+', ' ');
  return JsonText::parse(percent_decode(payload).value_or(""));
}

/// A member of that name in the body gives way, so that what stands there did come as headers.
JsonText with_headers(JsonView record, JsonView headers) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, value] : record.members()) {
    if (key.string() != kept_headers_member) out.key(key).value(value);
  }
  return out.field(kept_headers_member, headers).end_object().take_json();
}

std::string id_by_content(std::string_view body) {
  constexpr std::size_t id_bytes = 16;
  return hex_encode(sha256({body}).substr(0, id_bytes));
}

Reply reply_for(const Arrival& arrival) {
  if (arrival.fate == Fate::turned_away) {
    throw Problem(code::overloaded, "The message cannot be stored, and there is no room to keep it",
                  "Try again later.");
  }
  const bool is_kept = arrival.fate == Fate::kept;
  JsonWriter out;
  out.begin_object().field("result", is_kept ? "kept" : (arrival.fate == Fate::stored ? "stored" : "repeat"));
  if (!arrival.key.id.empty()) out.field("id", arrival.key.id);
  // The reason may quote other records, which are not the sender's to read.
  if (arrival.reason) out.field("code", arrival.reason->code.name);
  return {.status = is_kept ? 202 : 200, .body = out.end_object().take()};
}

class WebhookInlet final : public Inlet {
 public:
  explicit WebhookInlet(const InletContext& context)
      : name_(context.name),
        clock_(context.store.clock()),
        arrivals_(context.arrivals),
        provider_(Provider::of(context.settings)),
        verifier_(keys_of(provider_, context.settings), provider_.signs_in_hex),
        tolerance_(Fields(context.settings).duration("tolerance").value()),
        collection_(context.settings["collection"].string()),
        id_(id_template_of(context.settings)) {
    for (const JsonView header : context.settings["headers"].elements()) headers_.push_back(to_lower(header.string()));
  }

  Draft draft(const Message& message) const override {
    const JsonView details = message.details.view();
    Draft draft{.key = {collection_, ""}, .replaces = id_.has_value()};
    if (const auto id = details.find("id")) draft.identity = id->string();
    try {
      draft.data = parse_body(provider_, message.body);
      const JsonView own_id = provider_.has_id_in_body ? draft.data.view()["id"] : JsonView::trusted("null");
      if (own_id.is(JsonType::string)) draft.identity = own_id.string();
      if (const auto headers = details.find("headers"); headers && draft.data.view().is(JsonType::object)) {
        draft.data = with_headers(draft.data.view(), *headers);
      }
      if (id_) draft.key.id = render_id(*id_, draft.data.view());
    } catch (const Problem& problem) {
      draft.flaw = problem;
    }
    if (draft.identity.empty()) draft.identity = id_by_content(message.body);
    if (!id_) draft.key.id = draft.identity;
    return draft;
  }

  std::optional<Reply> answer(Request& request) override {
    const SignatureClaim claim = provider_.read(request);
    if (claim.signatures.empty()) refuse("The request needs a well-formed " + provider_.needs);
    Message message{request.read_body(limits::inbox_body_bytes_max, code::body_too_large, "A message")};
    if (!verifier_.fits(claim, message.body)) refuse("The signature does not fit the body and the secret");
    if (claim.signed_at) check_time(*claim.signed_at);
    message.details = details_of(request, claim);
    try {
      return reply_for(arrivals_.take(*this, {&message, 1}, Overflow::sent_again).front());
    } catch (const Problem& problem) {
      if (problem.is(code::overloaded)) throw;
      // Providers try again after a 503, and the box's own troubles are not theirs to read.
      throw Problem(code::writes_refused, "The message cannot be stored now", "Try again later.");
    }
  }

  void write_status(JsonWriter& out) const override { out.field("inbox", "/v1/inbox/" + name_); }

 private:
  [[noreturn]] void refuse(const std::string& why) const {
    arrivals_.note_refusal(why);
    throw Problem(code::invalid_signature, why);
  }

  void check_time(std::int64_t signed_at) const {
    const BoxClock::Reading time = clock_.read();
    const auto is_near = [&](WallTime ours) {
      const std::int64_t now = millis(ours) / 1000;
      return signed_at >= now - tolerance_ / 1s && signed_at <= now + tolerance_ / 1s;
    };
    if (is_near(time.wall)) return;
    if (time.timeline->is_believed()) {
      refuse(fmt::format("The signature's time is more than {} from the box's", format_duration(tolerance_)));
    }
    if (is_near(time.calendar)) return;
    arrivals_.note_refusal("The box's clock is in doubt, so the signature's time cannot be judged");
    throw Problem(code::overloaded, "The signature's time cannot be judged now", "Try again later.");
  }

  JsonText details_of(const Request& request, const SignatureClaim& claim) const {
    JsonWriter out;
    out.begin_object();
    if (!claim.id.empty()) out.field("id", claim.id);
    if (headers_.empty()) return out.end_object().take_json();
    out.key("headers").begin_object();
    for (const std::string& name : headers_) {
      if (const auto value = request.header(name.c_str())) out.field(name, *value);
    }
    return out.end_object().end_object().take_json();
  }

  const std::string name_;
  const BoxClock& clock_;
  Arrivals& arrivals_;
  const Provider provider_;
  const Verifier verifier_;
  const Duration tolerance_;
  const std::string collection_;
  const std::optional<Template> id_;
  std::vector<std::string> headers_;
};

}  // namespace

std::unique_ptr<Inlet> make_inbox(const InletContext& context) { return std::make_unique<WebhookInlet>(context); }

}  // namespace outboxd
