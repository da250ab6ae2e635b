#include "sinks/mail/smtp_dialogue.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

bool is_open(const Outcome& outcome) { return outcome.verdict == Verdict::delivered; }

/// A line that is only a dot ends the message, so every leading dot is doubled.
std::string stuffed(std::string_view message) {
  std::string text(message.starts_with('.') ? "." : "");
  replace_all(text.append(message), "\r\n.", "\r\n..");
  return text.append(".\r\n");
}

}  // namespace

SmtpDialogue::SmtpDialogue(Envelope envelope, bool offers_utf8)
    : envelope_(std::move(envelope)),
      outcomes_(std::max<std::size_t>(envelope_.recipients.size(), 1), {.verdict = Verdict::delivered}) {
  const bool plain = is_ascii(envelope_.sender) && std::ranges::all_of(envelope_.recipients, is_ascii) &&
                     envelope_.ascii_message.empty();
  if (!offers_utf8) {
    const std::string lack = "is not ASCII, and the server does not offer SMTPUTF8";
    if (!is_ascii(envelope_.sender)) {
      end({.verdict = Verdict::unreachable, .error = "The address in from " + lack});
      return;
    }
    for (std::size_t at = 0; at < envelope_.recipients.size(); ++at) {
      if (is_ascii(envelope_.recipients[at])) continue;
      outcomes_[at] = {.verdict = Verdict::rejected, .error = "the address " + lack};
    }
    if (!envelope_.ascii_message.empty()) envelope_.message = std::move(envelope_.ascii_message);
  }
  say(Step::sender, "MAIL FROM:<" + envelope_.sender + (offers_utf8 && !plain ? "> SMTPUTF8\r\n" : ">\r\n"));
}

void SmtpDialogue::receive(std::string_view bytes) {
  for (const char byte : bytes) {
    if (has_ended()) return;
    if (++reply_bytes_ > limits::reply_bytes_max) return end({.error = "The server's reply does not end"});
    if (byte != '\n') {
      line_ += byte;
      continue;
    }
    const std::string line(trim(std::exchange(line_, {})));
    const auto status = parse_integer(line.substr(0, 3));
    if (!status || *status < 200) return end({.error = "The server's reply is not SMTP", .excerpt = line});
    reply_.append(reply_.empty() ? "" : " ").append(line);
    if (line.size() == 3 || line[3] != '-') answer(static_cast<int>(*status));
  }
}

void SmtpDialogue::answer(int status) {
  // A success that comes before we have finished asking is no answer to what we asked.
  const bool agreed = output().empty() && status / 100 == (step_ == Step::data ? 3 : 2);
  const Outcome outcome = agreed ? Outcome{.verdict = Verdict::delivered, .status = status, .excerpt = reply_}
                                 : outcome_of_refusal(step_, status, reply_);
  reply_.clear();
  reply_bytes_ = 0;

  if (step_ == Step::recipient && outcome.verdict != Verdict::unavailable) {
    outcomes_[recipient_++] = outcome;
    name_next_recipient();
  } else if (!agreed || step_ == Step::message || envelope_.recipients.empty()) {
    end(outcome);
    if (agreed) defer_the_surplus();
  } else if (step_ == Step::sender) {
    name_next_recipient();
  } else {
    say(Step::message, stuffed(std::exchange(envelope_.message, {})));
  }
}

void SmtpDialogue::name_next_recipient() {
  while (recipient_ < outcomes_.size() && !is_open(outcomes_[recipient_])) ++recipient_;
  if (recipient_ < outcomes_.size()) {
    say(Step::recipient, "RCPT TO:<" + envelope_.recipients[recipient_] + ">\r\n");
  } else if (std::ranges::any_of(outcomes_, is_open)) {
    say(Step::data, "DATA\r\n");
  } else {
    end({});
  }
}

// Others were served, so trying the rest at once and for free comes to an end.
void SmtpDialogue::defer_the_surplus() {
  for (Outcome& outcome : outcomes_) {
    if (!may_be_one_too_many(outcome)) continue;
    outcome.verdict = Verdict::deferred;
    outcome.retry_after = 1ms;
  }
}

void SmtpDialogue::end(const Outcome& outcome) {
  std::ranges::replace_if(outcomes_, is_open, outcome);
  say(Step::ended, output().empty() ? "QUIT\r\n" : "");
}

void SmtpDialogue::say(Step step, std::string text) {
  step_ = step;
  output_ = std::move(text);
  sent_ = 0;
}

}  // namespace outboxd
