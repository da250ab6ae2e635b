#include "sinks/mail/smtp_replies.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "base/text.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

/// The subject and detail of an enhanced status (RFC 3463): `1.1` for `550 5.1.1 …`. Empty where there is none, or
/// one that says nothing.
std::string_view cause_of(std::string_view text) {
  text.remove_prefix(std::min<std::size_t>(text.size(), 4));
  const std::string_view code = text.substr(0, text.find_first_not_of("0123456789."));
  if (split(code, '.').size() != 3 || code[1] != '.') return {};
  const std::string_view cause = code.substr(2);
  return cause == "0.0" || cause == "1.0" || cause == "5.0" ? "" : cause;
}

bool is_among(std::string_view cause, std::initializer_list<std::string_view> patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches_pattern(pattern, cause); });
}

/// Many servers put off refusing the sender, the client or the account until they hear a recipient.
bool speaks_of_us(std::string_view text) {
  return is_among(to_lower(text), {"*relay*", "*auth*", "*sender*", "*sending*", "*quota*", "*daily*", "*rate limit*",
                                   "*too many*", "*client host*", "*blocked*", "*listed*", "*denied*", "*helo*"});
}

Verdict verdict_of_cause(SmtpStep step, std::string_view cause) {
  // The sender's address; a server that is full, closed or set up wrongly; a used-up quota; a login or TLS wanted.
  if (is_among(cause, {"1.7", "1.8", "3.1", "3.2", "3.5", "4.5", "7.8", "7.9", "7.10", "7.11"})) {
    return Verdict::unavailable;
  }
  // An address that is wrong or has moved; a message that is too large or malformed.
  if (is_among(cause, {"1.*", "2.3", "3.4", "6.*"})) return Verdict::rejected;
  // A mailbox that is closed or full. After the message, that may be the sender's own.
  return step == SmtpStep::recipient && is_among(cause, {"2.1", "2.2"}) ? Verdict::rejected : Verdict::failed;
}

Verdict verdict_of_bare_status(SmtpStep step, int status) {
  // RFC 5321 says to take 552 for a recipient as 452.
  const bool blames = step == SmtpStep::recipient
                          ? status == 501 || status == 550 || status == 551 || status == 553 || status == 556
                      : step == SmtpStep::data ? status == 554
                                               : status == 552;
  return blames ? Verdict::rejected : Verdict::failed;
}

Verdict verdict_of(SmtpStep step, int status, std::string_view text) {
  if (status < 400) return Verdict::failed;
  // Nothing about the mail has been said yet: the sender is always the same.
  if (step == SmtpStep::opening || step == SmtpStep::sender) return Verdict::unavailable;
  // A server that is closing down, takes no mail, or wants a login or encryption.
  if (status == 421 || status == 521 || status == 530 || status == 534 || status == 535 || status == 538) {
    return Verdict::unavailable;
  }
  if (status / 100 != 5) return Verdict::failed;
  if (const auto cause = cause_of(text); !cause.empty()) return verdict_of_cause(step, cause);
  return speaks_of_us(text) ? Verdict::failed : verdict_of_bare_status(step, status);
}

}  // namespace

Outcome outcome_of_refusal(SmtpStep step, int status, std::string_view text) {
  const std::string excerpt(clip(text, 2 * limits::excerpt_bytes_max));
  return {
      .verdict = verdict_of(step, status, excerpt), .error = "SMTP " + excerpt, .status = status, .excerpt = excerpt};
}

bool may_be_one_too_many(const Outcome& outcome) {
  if (outcome.verdict != Verdict::failed) return false;
  const auto cause = cause_of(outcome.excerpt);
  return cause == "5.3" || (cause.empty() && (outcome.status == 452 || outcome.status == 552));
}

}  // namespace outboxd
