#include "sinks/webhook/success.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <stdexcept>

#include "net/url.hpp"

namespace outboxd {
namespace {

/// A receiver may answer with the record that it stored.
constexpr std::size_t judged_bytes_max = 2 * mib;

void check_statuses(JsonView value) {
  const auto statuses = value.elements();
  const auto is_status = [](JsonView status) {
    const auto number = status.integer().value_or(0);
    return number >= 200 && number <= 599;
  };
  if (statuses.empty() || !std::ranges::all_of(statuses, is_status)) {
    throw std::invalid_argument("must be a list of statuses from 200 to 599, such as [200, 409]");
  }
}

void check_where(JsonView value) {
  try {
    Where::of_events(value);
  } catch (const Problem& problem) {
    throw std::invalid_argument(fmt::format("is no filter: {}", problem.what()));
  }
}

bool can_be_intercepted(const std::string& url) {
  // Only the path and the query can hold a template's tags.
  const auto origin = Url::parse(url.substr(0, url.find_first_of("/?#", url.find("://") + 3)));
  return origin && origin->scheme == "http" && !is_loopback_host(origin->host);
}

/// By the body, since many a receiver calls its bare `OK` HTML.
bool is_html_page(std::string_view body) {
  static const RE2 page(
      R"((?is)^(\xEF\xBB\xBF)?\s*((<\?xml[^>]*>|<!--.*?-->)\s*)*<(!doctype html|html|head|body|meta|script|title)[\s>])",
      RE2::Latin1);
  return RE2::PartialMatch({body.data(), body.size()}, page);
}

}  // namespace

Field SuccessRule::declare() {
  return {.name = "success",
          .type = FieldType::group,
          .label = "Success",
          .help = "Which replies count as delivered. The default is any 2xx, but for an HTML page over plain HTTP.",
          .fields = {{.name = "statuses",
                      .type = FieldType::json,
                      .label = "Statuses",
                      .help = "The only statuses that count.",
                      .example = "[200, 409]",
                      .check = check_statuses},
                     {.name = "where",
                      .type = FieldType::object,
                      .label = "Reply filter",
                      .help = "What the JSON of a 2xx reply must hold.",
                      .example = R"({"ok": true})",
                      .check = check_where}}};
}

SuccessRule::SuccessRule(JsonView success, const std::string& url)
    : doubts_pages_(!success.is(JsonType::object) && can_be_intercepted(url)) {
  for (const JsonView status : success["statuses"].elements()) statuses_.push_back(status.integer().value_or(0));
  if (success["where"].is(JsonType::object)) where_ = Where::of_events(success["where"]);
}

std::size_t SuccessRule::reply_bytes_max() const { return where_.empty() ? limits::reply_bytes_max : judged_bytes_max; }

Outcome SuccessRule::judge(HttpReply reply) const {
  const bool is_2xx = reply.status / 100 == 2;
  const bool is_wanted = statuses_.empty() ? is_2xx : std::ranges::find(statuses_, reply.status) != statuses_.end();
  std::optional<LinkFailure> fault;
  if (is_2xx) fault = is_wanted ? fault_in_body(reply) : LinkFailure{Verdict::failed, "it is not in success.statuses"};

  Outcome outcome = outcome_of(std::move(reply));
  if (fault) {
    outcome.verdict = fault->verdict;
    outcome.error = fmt::format("HTTP {}, but {}", outcome.status, fault->message);
  } else if (is_wanted) {
    outcome.verdict = Verdict::delivered;
    outcome.error.clear();
  }
  return outcome;
}

std::optional<LinkFailure> SuccessRule::fault_in_body(const HttpReply& reply) const {
  if (doubts_pages_ && is_html_page(reply.body)) {
    return LinkFailure{Verdict::unavailable,
                       R"(the reply is an HTML page, such as a captive portal's. If it is the receiver's own, )"
                       R"(use https, or set success to {"statuses":[200]})"};
  }
  if (where_.empty()) return std::nullopt;
  if (reply.breakage) {
    if (reply.body.size() < judged_bytes_max) {
      return LinkFailure{reply.breakage->verdict, "the reply broke off: " + reply.breakage->message};
    }
    return LinkFailure{Verdict::failed, "success.where can't judge a reply over " + format_size(judged_bytes_max)};
  }
  // Checked first, or a portal's page would pass a filter that only asks for an error to be absent.
  const JsonText body = reply.json();
  if (body.view().is(JsonType::null)) return LinkFailure{Verdict::failed, "success.where needs a reply in JSON"};
  if (where_.holds({.data = body.view()})) return std::nullopt;
  return LinkFailure{Verdict::failed, "the reply does not match success.where"};
}

}  // namespace outboxd
