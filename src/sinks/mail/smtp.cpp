#include "sinks/mail/smtp.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "model/limits.hpp"
#include "model/secrets.hpp"
#include "net/transfer.hpp"
#include "net/transfer_chain.hpp"
#include "net/url.hpp"

namespace outboxd {
namespace {

/// The login mechanisms that one connection may use.
enum class Mechanisms { plain, strongest };

/// Left to itself libcurl picks CRAM-MD5, which many servers offer and can't check. Only a password that would cross
/// a network in the clear is better hashed.
Mechanisms choice_of(const SmtpServer& server, const Url& url, bool second) {
  const bool is_private = server.starttls || url.scheme == "smtps" || is_loopback_host(url.host);
  return is_private != second ? Mechanisms::plain : Mechanisms::strongest;
}

/// libcurl connects, sets up TLS and logs in; `SmtpDialogue` takes over from there. libcurl's own transaction would
/// block the event loop until the server answers the message, and again at QUIT, and it cannot tell which recipient
/// was refused.
class SmtpTransfer final : public Transfer {
 public:
  /// Called in place of `done`, if it is set, when the login failed and the server offers other mechanisms.
  using Fallback = std::function<void(Envelope)>;

  SmtpTransfer(EventLoop& loop, SmtpServer server, bool second_choice, Envelope envelope, SmtpDone done,
               Fallback fallback)
      : Transfer(server.link),
        loop_(loop),
        server_(std::move(server)),
        url_(Url::parse(server_.link.url).value_or(Url())),
        second_choice_(second_choice),
        envelope_(std::move(envelope)),
        done_(std::move(done)),
        fallback_(std::move(fallback)) {}

  ~SmtpTransfer() override { stop_waiting(); }

  void finish(CURL* easy, CURLcode result) override {
    // libcurl goes on without a word when the server offers no login.
    if (result == CURLE_OK && (logged_in_ || !has_login())) {
      *server_.takes_second_choice = second_choice_;
      dialogue_.emplace(std::move(envelope_), offers_utf8_);
      easy_ = easy;
    } else if (result == CURLE_LOGIN_DENIED && fallback_ && has_other_mechanisms()) {
      fallback_(std::move(envelope_));
    } else {
      done_(std::vector(std::max<std::size_t>(envelope_.recipients.size(), 1), outcome_of_opening(easy, result)));
    }
  }

  bool carry_on(const std::function<void()>& release) override {
    if (easy_ == nullptr) return false;
    release_ = release;
    curl_easy_getinfo(easy_, CURLINFO_ACTIVESOCKET, &socket_);
    curl_off_t spent_micros = 0;
    curl_easy_getinfo(easy_, CURLINFO_TOTAL_TIME_T, &spent_micros);
    deadline_ = loop_.after(server_.link.timeout - Duration(spent_micros / 1000), [this] {
      if (!dialogue_->awaits_last_reply() || server_.link.timeout < patient_timeout) {
        return give_up(server_.link.timeout);
      }
      deadline_ = loop_.after(last_reply_wait, [this] { give_up(last_reply_wait); });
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
    if (!server_.token.empty()) {
      curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, server_.token.c_str());
      curl_easy_setopt(easy, CURLOPT_LOGIN_OPTIONS, "AUTH=XOAUTH2");
    } else if (url_.login_options.empty() && choice_of(server_, url_, second_choice_) == Mechanisms::plain) {
      curl_easy_setopt(easy, CURLOPT_LOGIN_OPTIONS, "AUTH=PLAIN;AUTH=LOGIN");
    }
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_opening_line);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
  }

  static std::size_t on_opening_line(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<SmtpTransfer*>(self);
    transfer.last_line_ = trim({bytes, count});
    const std::string line = to_lower(transfer.last_line_);
    // What was offered before STARTTLS does not count after it.
    if (line.starts_with("220")) {
      transfer.offers_utf8_ = false;
      transfer.offered_logins_.clear();
    }
    if (line == "250-smtputf8" || line == "250 smtputf8") transfer.offers_utf8_ = true;
    if (line.starts_with("250-auth ") || line.starts_with("250 auth ")) transfer.offered_logins_ += line.substr(8);
    if (line.starts_with("235")) transfer.logged_in_ = true;
    transfer.opening_bytes_ += count;
    return transfer.opening_bytes_ <= limits::reply_bytes_max ? count : 0;
  }

  bool has_login() const { return !server_.username.empty() || !url_.user.empty(); }

  bool has_other_mechanisms() const {
    const auto offers = [this](const char* name) { return offered_logins_.find(name) != std::string::npos; };
    const bool hashed = offers("-md5") || offers("ntlm");
    if (!hashed || !server_.token.empty() || !url_.login_options.empty()) return false;
    return choice_of(server_, url_, second_choice_) == Mechanisms::plain || offers("plain") || offers("login");
  }

  /// Nothing about the message has been said yet, so it is never to blame.
  Outcome outcome_of_opening(CURL* easy, CURLcode result) const {
    // 4xx and 5xx give the same CURLcode; only the status tells them apart.
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    if (result == CURLE_OK) {
      return {
          .verdict = Verdict::unreachable,
          .error =
              "A login is set, but the server offers none (no AUTH). Check the port and starttls, or remove the login"};
    }
    if (result == CURLE_LOGIN_DENIED && status == 250) {
      return {.verdict = Verdict::unreachable,
              .error = "The server offers no login that we can use, only" + offered_logins_};
    }
    if (result == CURLE_LOGIN_DENIED && !server_.token.empty()) return outcome_of_token_refusal(status);
    if (status < 400 || result == CURLE_USE_SSL_FAILED) {
      return {.verdict = Verdict::unreachable, .error = failure_of(result).message};
    }
    return outcome_of_refusal(SmtpStep::opening, static_cast<int>(status), last_line_);
  }

  /// XOAUTH2 may refuse by a challenge, which holds the reason, and libcurl hangs up before the 535 that would follow.
  Outcome outcome_of_token_refusal(long status) const {
    std::string reply = last_line_;
    if (status == 334) {
      reply = "535 The token was refused: " +
              printable(base64_decode(trim(std::string_view(last_line_).substr(3))).value_or(""));
    }
    replace_all(reply, base64_encode("user=" + server_.username + "\1auth=Bearer " + server_.token + "\1\1"),
                secret_mask);
    return outcome_of_refusal(SmtpStep::opening, status == 334 ? smtp_login_refused : static_cast<int>(status), reply);
  }

  void give_up(Duration waited) {
    // Free retries would be endless, and each may put another copy in someone's inbox.
    dialogue_->end({.verdict = dialogue_->awaits_last_reply() ? Verdict::failed : Verdict::unavailable,
                    .error = "Timed out after " + format_duration(waited) + " waiting for the reply"});
    talk();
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
    if (!dialogue_->has_ended() && has_tls_fault()) {
      dialogue_->end({.verdict = Verdict::unreachable, .error = failure_of(result).message});
    }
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
  Url url_;
  bool second_choice_;
  Envelope envelope_;
  SmtpDone done_;
  Fallback fallback_;

  std::string last_line_;
  std::size_t opening_bytes_ = 0;
  bool offers_utf8_ = false;
  std::string offered_logins_;
  bool logged_in_ = false;

  std::optional<SmtpDialogue> dialogue_;
  /// Set once the connection is open.
  CURL* easy_ = nullptr;
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  EventLoop::Timer deadline_;
  std::function<void()> release_;
};

}  // namespace

Network::Cancel send_smtp(Network& network, SmtpServer server, Envelope envelope, SmtpDone done) {
  return TransferChain::start(network, [&network, server = std::move(server), envelope = std::move(envelope),
                                        done = std::move(done)](const std::shared_ptr<TransferChain>& chain) mutable {
    const bool second = *server.takes_second_choice;
    const auto fallback = [&network, server, second, done, chain](Envelope unsent) {
      if (chain->is_cancelled()) return;
      chain->await(network.start(
          std::make_unique<SmtpTransfer>(network.loop(), server, !second, std::move(unsent), done, nullptr)));
    };
    chain->await(network.start(
        std::make_unique<SmtpTransfer>(network.loop(), server, second, std::move(envelope), done, fallback)));
  });
}

}  // namespace outboxd
