#include "net/smtp_dialogue.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "domain/limits.hpp"

namespace outboxd {
namespace {

bool is_ascii_text(const std::string& text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool is_open(const Outcome& outcome) { return outcome.verdict == Verdict::delivered; }

/// A line that is only a dot ends the message, so every leading dot is doubled.
std::string stuffed(std::string_view message) {
  std::string text(message.starts_with('.') ? "." : "");
  replace_all(text.append(message), "\r\n.", "\r\n..");
  return text.append(".\r\n");
}

}  // namespace

Outcome outcome_of_refusal(int status, std::string_view text) {
  Verdict verdict = status / 100 == 5 ? Verdict::rejected : Verdict::failed;
  // A server that is closing down, or wants a login or encryption, would say the same to any message.
  if (status == 421 || status == 530 || status == 534 || status == 535 || status == 538) verdict = Verdict::unavailable;
  const std::string excerpt(clip(text, 2 * limits::excerpt_bytes_max));
  return {.verdict = verdict, .error = "SMTP " + excerpt, .status = status, .excerpt = excerpt};
}

SmtpDialogue::SmtpDialogue(Envelope envelope, bool offers_utf8)
    : envelope_(std::move(envelope)),
      outcomes_(std::max<std::size_t>(envelope_.recipients.size(), 1), {.verdict = Verdict::delivered}) {
  const bool plain = is_ascii_text(envelope_.sender) && std::ranges::all_of(envelope_.recipients, is_ascii_text);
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
                                 : outcome_of_refusal(status, reply_);
  reply_.clear();
  reply_bytes_ = 0;

  if (step_ == Step::recipient && outcome.verdict != Verdict::unavailable) {
    answer_recipient(outcome);
  } else if (!agreed || step_ == Step::message || envelope_.recipients.empty()) {
    end(outcome);
  } else if (step_ == Step::sender) {
    say(Step::recipient, "RCPT TO:<" + envelope_.recipients.front() + ">\r\n");
  } else {
    say(Step::message, stuffed(std::exchange(envelope_.message, {})));
  }
}

void SmtpDialogue::answer_recipient(const Outcome& outcome) {
  outcomes_[recipient_] = outcome;
  if (++recipient_ < envelope_.recipients.size()) {
    say(Step::recipient, "RCPT TO:<" + envelope_.recipients[recipient_] + ">\r\n");
  } else if (std::ranges::any_of(outcomes_, is_open)) {
    say(Step::data, "DATA\r\n");
  } else {
    end(outcome);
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
