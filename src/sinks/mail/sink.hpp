#pragma once

#include "model/kind.hpp"
#include "sinks/mail/address.hpp"
#include "sinks/mail/recipient_limit.hpp"
#include "sinks/mail/settings.hpp"
#include "sinks/mail/smtp.hpp"

namespace outboxd {

class AccessToken;

class MailSink final : public Sink {
 public:
  MailSink(MailSettings settings, const SinkContext& context, Network& network);

  SinkShape shape() const override { return {.outlasts_timeout = true}; }
  Cancel send(std::vector<Delivery> batch, Done done) override;
  /// Passes over the recipient limit. Where `to` finds no address in the test event, it only logs in.
  Cancel test(std::shared_ptr<const Event> event, Done done) override;

 private:
  Cancel hand_over(Envelope envelope, Done done) const;
  Recipients recipients_of(const Event& event) const;
  std::string message_of(const Event& event, const std::vector<Mailbox>& to) const;
  Cancel start(const Delivery& delivery, std::shared_ptr<RecipientLimit> limit, const Done& done);

  MailSettings settings_;
  Network& network_;
  SmtpServer server_;
  /// Null without `oauth2`.
  std::shared_ptr<AccessToken> token_;
  Mailbox from_;
  /// What follows the event's id in a Message-ID.
  std::string id_suffix_;
  std::shared_ptr<RecipientLimit> limit_;
};

}  // namespace outboxd
