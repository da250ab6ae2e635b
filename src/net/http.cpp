#include "net/http.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/problem.hpp"
#include "net/transfer.hpp"

namespace outboxd {
namespace {

class HttpTransfer final : public Transfer {
 public:
  HttpTransfer(HttpRequest request, std::function<void(HttpReply)> done)
      : Transfer(std::move(request.link)), request_(std::move(request)), done_(std::move(done)) {}

  ~HttpTransfer() override { curl_slist_free_all(headers_); }

  void finish(CURL* easy, CURLcode result) override {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    if (result != CURLE_OK && (!headers_ended_ || status < 200)) {
      done_({.failure = failure_of(result)});
      return;
    }
    reply_.status = static_cast<int>(status);
    if (result != CURLE_OK) reply_.breakage = failure_of(result);
    if (status >= 300) read_directions(easy);
    done_(std::move(reply_));
  }

 private:
  void configure(CURL* easy) override {
    easy_ = easy;
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (request_.method != "GET") {
      // libcurl resends this by itself if a pooled connection closes without a reply: a repeat, as any retry may be.
      curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request_.body.data());
      if (request_.method != "POST") curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    }
    // Waiting for "100 Continue" costs a second with receivers that never send it.
    headers_ = curl_slist_append(nullptr, "Expect:");
    for (const std::string& line : request_.headers) headers_ = curl_slist_append(headers_, line.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
  }

  void read_directions(CURL* easy) {
    curl_header* header = nullptr;
    if (curl_easy_header(easy, "Location", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) reply_.location = header->value;
    if (curl_easy_header(easy, "Retry-After", 0, CURLH_HEADER, -1, &header) != CURLHE_OK) return;
    // libcurl reads every form of it, but passes on negative and huge values.
    curl_off_t wait = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &wait);
    reply_.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(wait, 0, limits::snooze_max / 1s));
  }

  /// A server that refuses a request may not have read its body, and would take that for the start of the next.
  void close_unless_read() {
    long status = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 300 && !request_.body.empty()) curl_easy_setopt(easy_, CURLOPT_FORBID_REUSE, 1L);
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<HttpTransfer*>(self);
    const std::string_view line(bytes, count);
    transfer.headers_ended_ = line == "\r\n" || line == "\n";
    if (transfer.headers_ended_) transfer.close_unless_read();
    transfer.header_bytes_ += count;
    return transfer.header_bytes_ <= limits::reply_bytes_max ? count : 0;
  }

  static std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<HttpTransfer*>(self);
    const std::size_t taken = std::min(count, transfer.request_.reply_bytes_max - transfer.reply_.body.size());
    transfer.reply_.body.append(bytes, taken);
    return taken;
  }

  HttpRequest request_;
  std::function<void(HttpReply)> done_;
  CURL* easy_ = nullptr;
  curl_slist* headers_ = nullptr;
  std::size_t header_bytes_ = 0;
  bool headers_ended_ = false;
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
  return network.start(std::make_unique<HttpTransfer>(std::move(request), std::move(done)));
}

Outcome outcome_of(HttpReply reply) {
  if (reply.failure) return {.verdict = reply.failure->verdict, .error = reply.failure->message, .whole_batch = true};
  const auto complaint = tls_complaint(reply);
  Outcome outcome{.verdict = verdict_of_status(reply.status, reply.retry_after.has_value()),
                  .status = reply.status,
                  .excerpt = std::move(reply.body),
                  .retry_after = reply.retry_after,
                  .whole_batch = true};
  if (outcome.verdict != Verdict::delivered) outcome.error = fmt::format("HTTP {}", reply.status);
  if (complaint) {
    outcome.verdict = Verdict::unreachable;
    outcome.error += fmt::format(": {}", *complaint);
  }
  if (reply.status / 100 == 3 && !reply.location.empty()) {
    outcome.error += fmt::format(": redirects are not followed; the new location is {}", reply.location);
  }
  return outcome;
}

}  // namespace outboxd
