#include "sources/outboxd/remote_owner.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "base/zstd.hpp"
#include "model/limits.hpp"
#include "sources/outboxd/wire.hpp"

namespace outboxd::follow {
namespace {

/// An answer is never cut within a commit.
constexpr std::size_t answer_bytes_max = 2 * limits::transaction_written_bytes_max;

/// Nothing for an empty value.
std::string parameter(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("&{}={}", name, percent_encode(value));
}

std::string where_parameter(const JsonText& where) {
  return where.view().is(JsonType::null) ? "" : parameter("where", where.text());
}

std::string query_of(const Stretch& stretch) {
  return "?collection=" + stretch.collection + where_parameter(stretch.where) + parameter("after", stretch.after);
}

/// Only a box's own words are quoted, since a proxy's page may show the request.
std::string refusal_in(const BlockingReply& reply) {
  JsonText problem;
  try {
    problem = JsonText::parse(reply.body);
  } catch (const Problem&) {
    problem = {};
  }
  const JsonView detail = problem.view()["detail"];
  if (!detail.is(JsonType::string)) return fmt::format("HTTP {} came from the url, and not from a box", reply.status);
  if (reply.status == 404) {
    return "The other box cannot be followed. Its release is 0.2.0 or older, or the url is more than its address";
  }
  return fmt::format("The other box answered {}: {}", reply.status, detail.string());
}

}  // namespace

RemoteOwner::RemoteOwner(Link link, std::optional<std::string> token, EgressPolicy policy,
                         const std::atomic<bool>& stopping)
    : link_(std::move(link)), token_(std::move(token)), policy_(std::move(policy)), stopping_(stopping) {
  while (link_.url.ends_with('/')) link_.url.pop_back();
}

template <typename Answer>
Answer RemoteOwner::ask(Answer (*read)(JsonView), const std::string& target, std::string_view body) {
  const auto text = zstd_unpack_if_packed(fetch(target, body), answer_bytes_max);
  if (!text) throw std::runtime_error("The other box's answer was damaged on the way");
  try {
    return read(JsonText::parse(*text, JsonText::depth_max + wire_depth).view());
  } catch (const Problem& problem) {
    // The parser's own words may quote a record.
    throw std::runtime_error(fmt::format("What answers at the url is no box that this release can follow: {}",
                                         problem.is(code::invalid_field) ? problem.what() : problem.code.name));
  }
}

std::string RemoteOwner::fetch(const std::string& target, std::string_view body) {
  std::string bytes;
  BlockingRequest request{.link = link_,
                          .method = body.empty() ? "GET" : "POST",
                          .headers = {"Accept-Encoding: zstd"},
                          .body = body,
                          .on_body = [&](const BlockingReply& /*head*/, std::string_view piece) {
                            bytes += piece;
                            if (bytes.size() <= answer_bytes_max) return;
                            throw std::runtime_error("The answer is longer than " + format_size(answer_bytes_max));
                          }};
  request.link.url += "/v1/follow/" + target;
  if (token_) request.headers.push_back("Authorization: Bearer " + *token_);
  if (!body.empty()) request.headers.emplace_back("Content-Type: application/json");
  const auto reply = http_.send(request, policy_, [&] { return stopping_.load(); });
  if (!reply) throw std::runtime_error("The source is stopping");
  if (reply->status != 0 && reply->status != 200) throw std::runtime_error(refusal_in(*reply));
  if (reply->failure) throw std::runtime_error(*reply->failure);
  return bytes;
}

Changes RemoteOwner::changes(const ChangesAsked& asked) {
  const std::string collections = join({asked.collections.begin(), asked.collections.end()}, ",");
  return ask(read_changes,
             "changes?collections=" + collections + where_parameter(asked.where) + parameter("cursor", asked.cursor));
}

Comparison RemoteOwner::compare(const Stretch& stretch, const std::vector<Span>& spans) {
  return ask(read_comparison, "compare" + query_of(stretch), json_object("spans", to_json(spans)).text());
}

Differences RemoteOwner::differences(const Stretch& stretch, const std::string& through,
                                     const std::vector<Digest>& held) {
  return ask(read_differences,
             "differences" + query_of(stretch) + parameter("through", through) + parameter("held", to_text(held)));
}

Erasures RemoteOwner::erased(const std::string& collection, const std::vector<std::string>& ids, Seq after) {
  JsonWriter body;
  body.begin_object().field("ids", ids).field("after", after).end_object();
  return ask(read_erasures, "erased?collection=" + collection, body.take());
}

}  // namespace outboxd::follow
