#include "net/smtp.hpp"

#include <sys/epoll.h>

#include <utility>

#include "base/text.hpp"
#include "domain/limits.hpp"
#include "net/transfer.hpp"

namespace outboxd {
namespace {

/// libcurl connects, sets up TLS and logs in; `SmtpDialogue` takes over from there. libcurl's own transaction would
/// block the event loop until the server answers the message, and again at QUIT, and it cannot tell which recipient
/// was refused.
class SmtpTransfer final : public Transfer {
 public:
  SmtpTransfer(EventLoop& loop, SmtpServer server, Envelope envelope, SmtpDone done)
      : Transfer(server.link),
        loop_(loop),
        server_(std::move(server)),
        envelope_(std::move(envelope)),
        done_(std::move(done)) {}

  ~SmtpTransfer() override { stop_waiting(); }

  void finish(CURL* easy, CURLcode result) override {
    dialogue_.emplace(std::move(envelope_), offers_utf8_);
    if (result == CURLE_OK) {
      easy_ = easy;
      return;
    }
    dialogue_->end(outcome_of_opening(easy, result));
    done_(dialogue_->outcomes());
  }

  bool carry_on(const std::function<void()>& release) override {
    if (easy_ == nullptr) return false;
    release_ = release;
    curl_easy_getinfo(easy_, CURLINFO_ACTIVESOCKET, &socket_);
    curl_off_t spent_micros = 0;
    curl_easy_getinfo(easy_, CURLINFO_TOTAL_TIME_T, &spent_micros);
    deadline_ = loop_.after(server_.link.timeout - Duration(spent_micros / 1000), [this] {
      // Free retries would be endless, and each may put another copy in someone's inbox.
      dialogue_->end({.verdict = dialogue_->awaits_last_reply() ? Verdict::failed : Verdict::unavailable,
                      .error = "Timed out after " + format_duration(server_.link.timeout) + " waiting for the reply"});
      talk();
    });
    talk();
    return true;
  }

 private:
  void configure(CURL* easy) override {
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    // STARTTLS is off unless asked for, and anything weaker than "all" goes on in the clear when it is not offered.
    if (server_.starttls) curl_easy_setopt(easy, CURLOPT_USE_SSL, static_cast<long>(CURLUSESSL_ALL));
    if (!server_.username.empty()) {
      curl_easy_setopt(easy, CURLOPT_USERNAME, server_.username.c_str());
      curl_easy_setopt(easy, CURLOPT_PASSWORD, server_.password.c_str());
    }
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_opening_line);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
  }

  static std::size_t on_opening_line(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<SmtpTransfer*>(self);
    transfer.last_line_ = trim({bytes, count});
    if (matches_pattern("250*smtputf8", to_lower(transfer.last_line_))) transfer.offers_utf8_ = true;
    transfer.opening_bytes_ += count;
    return transfer.opening_bytes_ <= limits::reply_bytes_max ? count : 0;
  }

  /// Nothing about the message has been said yet, so it is never to blame.
  Outcome outcome_of_opening(CURL* easy, CURLcode result) const {
    // 4xx and 5xx give the same CURLcode; only the status tells them apart.
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 400 || result == CURLE_USE_SSL_FAILED) {
      return {.verdict = Verdict::unreachable, .error = failure_of(result).message};
    }
    Outcome outcome = outcome_of_refusal(static_cast<int>(status), last_line_);
    outcome.verdict = Verdict::unavailable;
    return outcome;
  }

  /// Moves bytes both ways until the socket would block or the dialogue has ended.
  void talk() {
    CURLcode result = CURLE_OK;
    while (result == CURLE_OK && !dialogue_->has_ended()) result = dialogue_->output().empty() ? read() : write();
    if (result == CURLE_AGAIN) {
      loop_.watch(socket_, dialogue_->output().empty() ? EPOLLIN : EPOLLOUT, [this](std::uint32_t) { talk(); });
      return;
    }
    // A server that hangs up in mid-message has often said why first.
    if (result == CURLE_SEND_ERROR) read();
    if (!dialogue_->has_ended()) dialogue_->end({.error = "The server closed the connection before it answered"});
    // QUIT is a courtesy: whatever becomes of it changes no outcome.
    if (!dialogue_->output().empty()) write();
    stop_waiting();
    release_();
    done_(dialogue_->outcomes());
  }

  CURLcode read() {
    std::array<char, 4096> buffer{};
    std::size_t count = 0;
    const CURLcode result = curl_easy_recv(easy_, buffer.data(), buffer.size(), &count);
    if (result != CURLE_OK) return result;
    dialogue_->receive({buffer.data(), count});
    return count > 0 ? CURLE_OK : CURLE_GOT_NOTHING;
  }

  CURLcode write() {
    const std::string_view output = dialogue_->output();
    std::size_t count = 0;
    const CURLcode result = curl_easy_send(easy_, output.data(), output.size(), &count);
    if (result == CURLE_OK) dialogue_->sent(count);
    return result;
  }

  void stop_waiting() {
    loop_.cancel(deadline_);
    loop_.forget(std::exchange(socket_, CURL_SOCKET_BAD));
  }

  EventLoop& loop_;
  SmtpServer server_;
  Envelope envelope_;
  SmtpDone done_;

  std::string last_line_;
  std::size_t opening_bytes_ = 0;
  bool offers_utf8_ = false;

  std::optional<SmtpDialogue> dialogue_;
  /// Set once the connection is open.
  CURL* easy_ = nullptr;
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  EventLoop::Timer deadline_;
  std::function<void()> release_;
};

}  // namespace

Network::Cancel send_smtp(Network& network, SmtpServer server, Envelope envelope, SmtpDone done) {
  return network.start(
      std::make_unique<SmtpTransfer>(network.loop(), std::move(server), std::move(envelope), std::move(done)));
}

}  // namespace outboxd
