#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/outcome.hpp"
#include "sinks/mail/smtp_replies.hpp"

namespace outboxd {

struct Envelope {
  /// Bare addresses. They go into commands as they are, so the caller has ruled out line breaks.
  std::string sender;
  /// With none, the server is only asked whether it would take mail from the sender.
  std::vector<std::string> recipients;
  /// Headers and body. Every line ends in CRLF.
  std::string message;
  /// Where `message` names addresses outside ASCII: the same without them, for a server that lacks SMTPUTF8.
  std::string ascii_message;
};

/// One SMTP transaction, from MAIL FROM to QUIT, as bytes in and bytes out. No I/O.
class SmtpDialogue {
 public:
  /// `offers_utf8` says whether the server announced SMTPUTF8.
  SmtpDialogue(Envelope envelope, bool offers_utf8);

  /// What is still to be sent.
  std::string_view output() const { return std::string_view(output_).substr(sent_); }
  void sent(std::size_t bytes) { sent_ += bytes; }
  void receive(std::string_view bytes);

  /// Gives `outcome` to every recipient whom the server has not already refused.
  void end(const Outcome& outcome);
  /// The server has the whole message, and may deliver it even if it never answers.
  bool awaits_last_reply() const { return step_ == Step::message && output().empty(); }
  bool has_ended() const { return step_ == Step::ended; }

  /// Once it has ended: one for each recipient, or a single one if there are none.
  const std::vector<Outcome>& outcomes() const { return outcomes_; }

 private:
  using Step = SmtpStep;

  void answer(int status);
  void name_next_recipient();
  void defer_the_surplus();
  void say(Step step, std::string text);

  Envelope envelope_;
  Step step_ = Step::sender;
  std::size_t recipient_ = 0;
  std::string output_;
  std::size_t sent_ = 0;
  std::string line_;
  std::string reply_;
  std::size_t reply_bytes_ = 0;
  /// `delivered` until something goes against the recipient.
  std::vector<Outcome> outcomes_;
};

}  // namespace outboxd
