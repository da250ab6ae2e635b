#include "sinks/mail/sink.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/unicode.hpp"
#include "model/destination.hpp"
#include "net/access_token.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/mail/mime.hpp"
#include "sinks/mail/progress.hpp"
#include "sinks/templates/escapes.hpp"

namespace outboxd {
namespace {

/// One try of one mail. It holds its recipients' places under the limit until it ends or is dropped.
class MailTry {
 public:
  /// `limit` is null for a try that no limit applies to.
  MailTry(const std::string& sink_state, std::shared_ptr<RecipientLimit> limit)
      : progress_(sink_state), limit_(std::move(limit)) {}
  MailTry(const MailTry&) = delete;

  ~MailTry() {
    for (const std::string& address : admitted_) settle(address, false);
  }

  /// The addresses to send to now: those still owed and under the limit.
  std::vector<std::string> admit(const Recipients& recipients) {
    for (const std::string& text : recipients.invalid) {
      progress_.note(quote(text), {.verdict = Verdict::rejected, .error = "not a valid address"});
    }
    std::vector<std::string> addresses;
    for (const Mailbox& mailbox : recipients.valid) {
      const std::string key = mailbox.key();
      if (!progress_.is_owed(key)) continue;
      if (const auto wait = limit_ ? limit_->reserve(key) : std::nullopt) {
        progress_.note(key,
                       {.verdict = Verdict::deferred, .error = key + " is over recipient_limit", .retry_after = wait});
      } else {
        admitted_.push_back(key);
        addresses.push_back(mailbox.address);
      }
    }
    return addresses;
  }

  /// Takes one outcome for each address that `admit` gave.
  Outcome end(const std::vector<Outcome>& outcomes) {
    for (std::size_t at = 0; at < admitted_.size(); ++at) {
      settle(admitted_[at], outcomes[at].verdict == Verdict::delivered);
      progress_.note(admitted_[at], outcomes[at]);
    }
    admitted_.clear();
    return progress_.outcome();
  }

 private:
  void settle(const std::string& address, bool sent) {
    if (limit_) limit_->settle(address, sent);
  }

  MailProgress progress_;
  std::shared_ptr<RecipientLimit> limit_;
  std::vector<std::string> admitted_;
};

Sink::Cancel end_at_once(const Sink::Done& done, Outcome outcome) {
  done({std::move(outcome)});
  return [] {};
}

}  // namespace

MailSink::MailSink(MailSettings settings, const SinkContext& context, Network& network)
    : settings_(std::move(settings)),
      network_(network),
      server_{.link = link_of(context),
              .starttls = settings_.needs_starttls(),
              .username = settings_.username.value_or(""),
              .password = settings_.password.value_or("")},
      token_(access_token_of(context, network)),
      from_(Mailbox::parse(settings_.from).value()),
      // Mail programs drop a second message with one id, and two destinations may write different ones for an event.
      id_suffix_(fmt::format(".{}{}", context.destination.name, from_.address.substr(from_.address.find('@')))),
      limit_(std::make_shared<RecipientLimit>(settings_.recipient_limit, context.clock, context.notes)) {}

Sink::Cancel MailSink::send(std::vector<Delivery> batch, Done done) {
  try {
    return start(batch.front(), limit_, done);
  } catch (const RenderError& excess) {
    return end_at_once(done, {.verdict = Verdict::rejected, .error = excess.what()});
  }
}

Sink::Cancel MailSink::test(std::shared_ptr<const Event> event, Done done) {
  if (!recipients_of(*event).valid.empty()) return start({.event = std::move(event)}, nullptr, done);
  return hand_over({.sender = from_.address}, [done = std::move(done)](std::vector<Outcome> alone) {
    if (alone[0].verdict == Verdict::delivered) {
      alone[0].excerpt = "The server takes mail from us. None was sent: the test event gives `to` no address";
    }
    done(std::move(alone));
  });
}

Sink::Cancel MailSink::start(const Delivery& delivery, std::shared_ptr<RecipientLimit> limit, const Done& done) {
  const Recipients recipients = recipients_of(*delivery.event);
  if (const auto fault = recipients.size_fault()) throw RenderError("to " + *fault);
  if (recipients.valid.empty() && recipients.invalid.empty()) {
    return end_at_once(done, {.verdict = Verdict::rejected, .error = "No valid address: to is empty for this event"});
  }

  const auto attempt = std::make_shared<MailTry>(delivery.sink_state, std::move(limit));
  Envelope envelope{.sender = from_.address, .recipients = attempt->admit(recipients)};
  if (envelope.recipients.empty()) return end_at_once(done, attempt->end({}));
  envelope.message = message_of(*delivery.event, recipients.valid);
  std::vector<Mailbox> plain = recipients.valid;
  if (std::erase_if(plain, [](const Mailbox& mailbox) { return !is_ascii(mailbox.address); }) > 0) {
    envelope.ascii_message = message_of(*delivery.event, plain);
  }
  return hand_over(std::move(envelope),
                   [attempt, done](const std::vector<Outcome>& outcomes) { done({attempt->end(outcomes)}); });
}

Sink::Cancel MailSink::hand_over(Envelope envelope, Done done) const {
  if (!token_) return send_smtp(network_, server_, std::move(envelope), std::move(done));
  const std::size_t count = std::max<std::size_t>(envelope.recipients.size(), 1);
  auto with_token = [&network = network_, server = server_, envelope = std::move(envelope)](const std::string& token,
                                                                                            Done heard) {
    SmtpServer copy = server;
    copy.token = token;
    return send_smtp(network, std::move(copy), envelope, std::move(heard));
  };
  return send_with_token(token_, {.start = std::move(with_token), .refusal_status = smtp_login_refused, .count = count},
                         std::move(done));
}

Recipients MailSink::recipients_of(const Event& event) const {
  return Recipients::parse(settings_.to.render(event.scope(), as_part_of_mailbox));
}

/// Made from the event alone, so that every try sends the same bytes.
std::string MailSink::message_of(const Event& event, const std::vector<Mailbox>& to) const {
  Letter letter{.id = std::string(event.id()) + id_suffix_,
                .date = event.timestamp(),
                .from = from_,
                .to = to,
                .subject = settings_.subject.render(event.scope(), as_text)};
  if (settings_.text) letter.text = settings_.text->render(event.scope(), as_text);
  if (settings_.html) letter.html = settings_.html->render(event.scope(), as_html);
  return to_mime(letter);
}

}  // namespace outboxd
