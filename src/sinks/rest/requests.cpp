#include "sinks/rest/requests.hpp"

#include "sinks/webhook/settings.hpp"

namespace outboxd {
namespace {

constexpr int no_content = 204;
constexpr int not_found = 404;
constexpr int gone = 410;

JsonView given_or(JsonView given, JsonView otherwise) { return given.is(JsonType::null) ? otherwise : given; }

}  // namespace

RestRequest RestRequest::to_store(JsonView settings) {
  const JsonView body = given_or(settings["body"], JsonView::trusted(R"("{{data}}")"));
  return {settings, settings["url"].string(), settings["method"].string(), body, false};
}

RestRequest RestRequest::to_remove(JsonView settings) {
  const JsonView own = settings["on_delete"];
  return {settings, given_or(own["url"], settings["url"]).string(),
          given_or(own["method"], JsonView::trusted(R"("DELETE")")).string(), own["body"], true};
}

RestRequest::RestRequest(JsonView settings, const std::string& url, std::string method, JsonView body, bool removes)
    : target_(url, settings["headers"]),
      method_(std::move(method)),
      success_(settings["success"], url),
      removes_(removes) {
  if (!body.is(JsonType::null)) {
    body_.emplace(settings["body_format"].string(), body,
                  WebhookTarget::header_in(settings["headers"], "content-type").value_or(""));
  }
  own_headers_ = WebhookSettings::own_headers_of(settings, body_ ? body_->content_type() : "");
}

void RestRequest::write(HttpRequest& request, const Event& event) const {
  request.method = method_;
  request.headers = own_headers_;
  request.reply_bytes_max = success_.reply_bytes_max();
  target_.aim(request, event.scope());
  if (body_) request.body = body_->of_event(event);
}

Outcome RestRequest::judge(HttpReply reply) const {
  Outcome outcome = success_.judge(std::move(reply));
  if (removes_ && (outcome.status == no_content || outcome.status == not_found || outcome.status == gone)) {
    outcome.verdict = Verdict::delivered;
    outcome.error.clear();
  }
  // The URL is one record's, so this says nothing of the others.
  if (outcome.verdict == Verdict::gone) outcome.verdict = Verdict::rejected;
  return outcome;
}

Event event_of(const Document& document, std::string_view source, WallTime now, std::uint64_t random) {
  if (document.data) {
    return Event::make(Fact::of_record(document.key, "snapshot", document.data->view()), document.seq, random,
                       document.updated_at, source);
  }
  Fact fact = Fact::of_record(document.key, "deleted", JsonView::trusted("{}"));
  fact.erased = document.erased_at.has_value();
  return Event::make(fact, document.seq, random, now, source);
}

}  // namespace outboxd
