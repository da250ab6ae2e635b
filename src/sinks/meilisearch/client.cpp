#include "sinks/meilisearch/client.hpp"

#include <fmt/core.h>

#include <future>

#include "base/text.hpp"
#include "sinks/meilisearch/errors.hpp"

namespace outboxd::meilisearch {
namespace {

/// Room for a page of keys and versions, with the longest ids.
constexpr std::size_t reply_bytes_max = 2 * mib;

Answer answer_of(HttpReply reply) {
  Answer answer{.body = reply.json(), .is_too_long = reply.body.size() >= reply_bytes_max};
  // Each delivery gets a copy, so a long reply is cut here, with room left for masking a secret at the edge.
  reply.body = std::string(clip(reply.body, 2 * limits::excerpt_bytes_max));
  const auto breakage = reply.breakage;
  answer.outcome = outcome_of(std::move(reply));
  Outcome& outcome = answer.outcome;
  if (answer.ok() && breakage && breakage->verdict == Verdict::unreachable) {
    outcome = {.verdict = Verdict::unreachable, .error = breakage->message, .whole_batch = true};
  } else if (answer.ok() && !answer.body.view().is(JsonType::object) && !answer.body.view().is(JsonType::array)) {
    outcome.verdict = Verdict::unavailable;
    outcome.error = fmt::format("HTTP {}, but the reply is not Meilisearch's. Check url", outcome.status);
  } else if (!answer.ok() && answer["code"].is(JsonType::string)) {
    outcome.error += fmt::format(": {}: {}", clip(answer["code"].string(), limits::name_bytes_max),
                                 clip(answer["message"].string(), limits::excerpt_bytes_max));
    // Any other status already lays no blame, and may be a gateway's that asks for a pause.
    if (outcome.verdict == Verdict::rejected || outcome.verdict == Verdict::failed) {
      outcome.verdict = verdict_of_error(answer.body.view());
    }
  } else if (outcome.verdict == Verdict::rejected && outcome.status != 413) {
    // Something in front of Meilisearch said so, and it can only judge a record's size.
    outcome.verdict = Verdict::failed;
  }
  // A key that may only write documents is taken at first, and then can't tell what became of them.
  if (answer.is_error("invalid_api_key")) {
    outcome.error += " It needs documents.*, indexes.get, indexes.create, settings.*, stats.get and tasks.get.";
  }
  return answer;
}

}  // namespace

Outcome Answer::blameless() const {
  Outcome fault = outcome;
  if (fault.verdict == Verdict::rejected || fault.verdict == Verdict::failed) fault.verdict = Verdict::unavailable;
  return fault;
}

Client::Client(const Settings& settings, Link link, Network& network)
    : network_(network),
      blank_{.link = std::move(link),
             .headers = {"content-type: application/json", "user-agent: outboxd"},
             .reply_bytes_max = reply_bytes_max} {
  blank_.link.url.erase(blank_.link.url.find_last_not_of('/') + 1);
  if (!settings.api_key.value_or("").empty()) blank_.headers.push_back("authorization: Bearer " + *settings.api_key);
}

HttpRequest Client::request_of(Call call) const {
  HttpRequest request = blank_;
  request.link.url += call.path;
  request.method = std::move(call.method);
  request.body = std::move(call.body);
  return request;
}

Network::Cancel Client::start(Call call, std::function<void(const Answer&)> done) const {
  return send_http(network_, request_of(std::move(call)),
                   [done = std::move(done)](HttpReply reply) { done(answer_of(std::move(reply))); });
}

std::optional<JsonText> Client::fetch(std::string path, Duration timeout_max) const {
  HttpRequest request = request_of({.path = std::move(path)});
  request.link.timeout = std::min(request.link.timeout, timeout_max);
  auto promise = std::make_shared<std::promise<HttpReply>>();
  auto reply = promise->get_future();
  send_http(network_, std::move(request),
            [promise = std::move(promise)](HttpReply arrived) { promise->set_value(std::move(arrived)); });
  Answer answer = answer_of(reply.get());
  if (answer.ok()) return std::move(answer.body);
  if (answer.is_error("index_not_found") || answer.is_error("document_not_found")) return std::nullopt;
  throw Problem(code::index_unavailable, "Meilisearch can't be read: " + answer.outcome.error);
}

}  // namespace outboxd::meilisearch
