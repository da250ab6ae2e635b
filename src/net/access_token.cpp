#include "net/access_token.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "model/secrets.hpp"
#include "net/transfer_chain.hpp"

namespace outboxd {
namespace {

/// Time for a request to arrive, and for the two servers' clocks to differ.
constexpr Duration renewal_lead_max = 1min;
/// For a token whose server names none.
constexpr Duration usual_lifetime = 1h;
constexpr Duration doubt_pause_min = 1s;
constexpr Duration doubt_pause_max = 5min;

/// RFC 6750 asks for a 401 with this error, but some APIs give it with another status.
bool blames_token(const Outcome& outcome) {
  return outcome.status / 100 == 4 && outcome.excerpt.find("invalid_token") != std::string::npos;
}

/// Some APIs answer 403 to a token that has ended, and some redirect to their login.
bool may_blame_token(const Outcome& outcome) {
  return outcome.status == 403 || (outcome.status / 100 == 3 && outcome.verdict == Verdict::failed);
}

/// A token is long, so an echo of it is often cut short. Any word that starts as it does is masked.
void mask_token(std::string& text, const std::string& token) {
  constexpr std::size_t telling_bytes = 12;
  std::string with_escaped_slashes = token;
  replace_all(with_escaped_slashes, "/", "\\/");
  for (const std::string& form : {token, percent_encode(token), with_escaped_slashes}) {
    const std::string start = form.substr(0, telling_bytes);
    std::string masked;
    std::size_t from = 0;
    for (auto at = text.find(start); at != std::string::npos; at = text.find(start, from)) {
      masked.append(text, from, at - from).append(secret_mask);
      from = std::min(text.find_first_of(" \t\r\n\"'<>,;&", at + start.size()), text.size());
    }
    text = masked.append(text, from);
  }
}

/// One `send_with_token`, kept alive by what it waits for.
class TokenTransfers : public std::enable_shared_from_this<TokenTransfers> {
 public:
  TokenTransfers(std::shared_ptr<AccessToken> token, TokenSend send, TokenSend::Done done)
      : token_(std::move(token)), send_(std::move(send)), done_(std::move(done)) {}

  void begin(const std::shared_ptr<TransferChain>& chain) {
    token_->get([self = shared_from_this(), chain](const std::string& token, const Outcome& fault) {
      if (chain->is_cancelled()) return;
      if (token.empty()) return self->done_(std::vector(self->send_.count, fault));
      self->tokens_sent_.push_back(token);
      chain->await(self->send_.start(token, [self, chain](std::vector<Outcome> outcomes) {
        if (!chain->is_cancelled()) self->hear(std::move(outcomes), chain);
      }));
    });
  }

 private:
  void hear(std::vector<Outcome> outcomes, const std::shared_ptr<TransferChain>& chain) {
    const auto all = [&](const auto& holds) {
      return std::ranges::all_of(
          outcomes, [&](const Outcome& outcome) { return outcome.verdict != Verdict::delivered && holds(outcome); });
    };
    if (tokens_sent_.size() == 1) {
      if (all([&](const Outcome& outcome) {
            return outcome.status == send_.refusal_status || blames_token(outcome);
          })) {
        token_->drop(tokens_sent_.front());
        return begin(chain);
      }
      has_doubted_ = all(may_blame_token) && token_->doubt(tokens_sent_.front());
      if (has_doubted_) return begin(chain);
    } else if (has_doubted_) {
      token_->end_doubt(all(may_blame_token));
    }
    for (Outcome& outcome : outcomes) {
      if (outcome.verdict == Verdict::rejected && blames_token(outcome)) outcome.verdict = Verdict::unavailable;
      for (const std::string& token : tokens_sent_) {
        mask_token(outcome.error, token);
        mask_token(outcome.excerpt, token);
      }
    }
    done_(std::move(outcomes));
  }

  std::shared_ptr<AccessToken> token_;
  TokenSend send_;
  TokenSend::Done done_;
  std::vector<std::string> tokens_sent_;
  bool has_doubted_ = false;
};

}  // namespace

void AccessToken::get(Use use) {
  if (!token_.empty() && clock_.now() < renew_at_) return use(token_, {});
  waiting_.push_back(std::move(use));
  if (waiting_.size() == 1) fetch(login_, std::nullopt);
}

void AccessToken::drop(const std::string& token) {
  if (token == token_) token_.clear();
}

bool AccessToken::doubt(const std::string& token) {
  if (token == token_ && clock_.now() < doubt_from_) return false;
  drop(token);
  return true;
}

void AccessToken::end_doubt(bool is_still_forbidden) {
  const Instant now = clock_.now();
  // Requests that were repeated together count once.
  if (now < doubt_from_) return;
  doubt_pause_ = is_still_forbidden ? std::clamp(2 * doubt_pause_, doubt_pause_min, doubt_pause_max) : 0ms;
  doubt_from_ = now + doubt_pause_;
}

void AccessToken::fetch(ClientLogin login, std::optional<Outcome> first_fault) {
  auto hear = [self = shared_from_this(), login, first_fault = std::move(first_fault),
               asked_at = clock_.now()](const HttpReply& reply) {
    TokenReply answer = read_token_reply(reply);
    const bool refused = reply.status == 400 || reply.status == 401 || reply.status == 403;
    if (refused && !first_fault) {
      return self->fetch(login == ClientLogin::in_header ? ClientLogin::in_form : ClientLogin::in_header, answer.fault);
    }
    // A server that takes one way refuses the other as a wrong secret, which would hide what it had against the first.
    if (refused && answer.fault.error.find("invalid_client") != std::string::npos) answer.fault = *first_fault;
    if (!answer.token.empty()) self->login_ = login;
    self->settle(std::move(answer), asked_at);
  };
  send_http(network_, token_request(client_, login, link_), std::move(hear));
}

void AccessToken::settle(TokenReply reply, Instant asked_at) {
  if (!reply.token.empty()) {
    token_ = std::move(reply.token);
    const Duration lifetime = reply.lifetime.value_or(usual_lifetime);
    ends_at_ = asked_at + lifetime;
    renew_at_ = ends_at_ - std::min(lifetime / 2, renewal_lead_max);
  } else if (!token_.empty() && clock_.now() < ends_at_) {
    // The old one still serves, and the server is left alone until it ends.
    renew_at_ = ends_at_;
  } else {
    token_.clear();
    for (const std::string& secret : secrets_sent(client_)) replace_all(reply.fault.error, secret, secret_mask);
  }
  for (const Use& use : std::exchange(waiting_, {})) use(token_, reply.fault);
}

Network::Cancel send_with_token(const std::shared_ptr<AccessToken>& token, TokenSend send, TokenSend::Done done) {
  const auto steps = std::make_shared<TokenTransfers>(token, std::move(send), std::move(done));
  return TransferChain::start(token->network(),
                              [steps](const std::shared_ptr<TransferChain>& chain) { steps->begin(chain); });
}

}  // namespace outboxd
