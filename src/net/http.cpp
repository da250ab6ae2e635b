#include "net/http.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "base/problem.hpp"
#include "net/http_transfer.hpp"

namespace outboxd {
namespace {

class LoopTransfer final : public HttpTransfer {
 public:
  LoopTransfer(HttpRequest request, std::function<void(HttpReply)> done)
      : HttpTransfer(std::move(request.link)), request_(std::move(request)), done_(std::move(done)) {}

  void finish(CURL* easy, CURLcode result) override {
    reply_.status = status();
    if (result != CURLE_OK && (!has_head_ended() || reply_.status < 200)) {
      done_({.failure = failure_of(result)});
      return;
    }
    if (result != CURLE_OK) reply_.breakage = failure_of(result);
    if (reply_.status >= 300) read_directions(easy);
    done_(std::move(reply_));
  }

  /// A handle that was answered in mid-request keeps state that fails its next request, even after a reset.
  bool may_pass_handle_on() const override { return status() < 300; }

 private:
  void configure(CURL* easy) override {
    set_request(easy, request_.method, request_.headers,
                request_.method == "GET" ? std::nullopt : std::optional<std::string_view>(request_.body));
  }

  void read_directions(CURL* easy) {
    curl_header* header = nullptr;
    if (curl_easy_header(easy, "Location", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) reply_.location = header->value;
    const bool has_date = curl_easy_header(easy, "Date", 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    const std::time_t told = has_date ? curl_getdate(header->value, nullptr) : -1;
    if (told >= 0) reply_.date = WallTime(std::chrono::seconds(told));
    if (curl_easy_header(easy, "Retry-After", 0, CURLH_HEADER, -1, &header) != CURLHE_OK) return;
    // Not CURLINFO_RETRY_AFTER, which newer versions cut at six hours. Eight digits would pass for a date.
    const bool is_number = std::string_view(header->value).find_first_not_of("0123456789") == std::string_view::npos;
    const std::time_t date = is_number ? -1 : curl_getdate(header->value, nullptr);
    // A date is meant by the server's clock.
    const std::time_t now = told >= 0 ? told : std::time(nullptr);
    const curl_off_t wait = date >= 0 ? date - now : std::strtoll(header->value, nullptr, 10);
    reply_.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(wait, 0, limits::snooze_max / 1s));
  }

  std::size_t take_body(std::string_view bytes) override {
    const std::string_view taken = bytes.substr(0, request_.reply_bytes_max - reply_.body.size());
    reply_.body += taken;
    return taken.size();
  }

  HttpRequest request_;
  std::function<void(HttpReply)> done_;
  HttpReply reply_;
};

/// Some servers finish the handshake whatever happens, and tell of a fault in TLS by a status.
std::optional<std::string_view> tls_complaint(const HttpReply& reply) {
  // nginx's own statuses, and Cloudflare's for the server behind it.
  if ((reply.status >= 495 && reply.status <= 497) || reply.status == 525 || reply.status == 526) return "TLS failed";
  if (reply.status != 400) return std::nullopt;
  constexpr std::array<std::string_view, 5> phrases{"No required SSL certificate was sent", "The SSL certificate error",
                                                    "The plain HTTP request was sent to HTTPS port",
                                                    "speaking plain HTTP to an SSL-enabled server port",
                                                    "Client sent an HTTP request to an HTTPS server"};
  const auto* const found = std::ranges::find_if(
      phrases, [&](std::string_view phrase) { return reply.body.find(phrase) != std::string::npos; });
  return found == phrases.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

JsonText HttpReply::json() const {
  try {
    return JsonText::parse(body);
  } catch (const Problem&) {
    return {};
  }
}

Network::Cancel send_http(Network& network, HttpRequest request, std::function<void(HttpReply)> done) {
  return network.start(std::make_unique<LoopTransfer>(std::move(request), std::move(done)));
}

Outcome outcome_of(HttpReply reply) {
  if (reply.failure)
    return {
        .verdict = reply.failure->verdict, .error = reply.failure->message, .whole_batch = true, .is_own_error = true};
  const auto complaint = tls_complaint(reply);
  Outcome outcome{.verdict = verdict_of_status(reply.status, reply.retry_after.has_value()),
                  .status = reply.status,
                  .excerpt = std::move(reply.body),
                  .retry_after = reply.retry_after,
                  .whole_batch = true,
                  .is_own_error = true};
  if (outcome.verdict != Verdict::delivered) outcome.error = fmt::format("HTTP {}", reply.status);
  if (complaint) {
    outcome.verdict = Verdict::unreachable;
    outcome.error += fmt::format(": {}", *complaint);
  }
  if (reply.status / 100 == 3 && !reply.location.empty()) {
    outcome.error += fmt::format(": redirects are not followed; the new location is {}", reply.location);
    outcome.is_own_error = false;
  }
  return outcome;
}

}  // namespace outboxd
