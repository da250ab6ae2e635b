#include <string>

#include "sinks/mail/smtp_replies.hpp"
#include "support/catch.hpp"

namespace outboxd {
namespace {

void all_are(Verdict verdict, SmtpStep step, std::initializer_list<std::string> replies) {
  for (const std::string& reply : replies) {
    INFO(reply);
    CHECK(name_of(outcome_of_refusal(step, std::stoi(reply), reply).verdict) == name_of(verdict));
  }
}

TEST_CASE("smtp blames no mail for what is said before its recipients") {
  all_are(Verdict::unavailable, SmtpStep::opening, {"554 no", "454 later"});
  all_are(Verdict::unavailable, SmtpStep::sender, {"550 5.4.5 quota", "553 5.1.3 bad", "451 later", "550"});
}

TEST_CASE("smtp rejects a recipient only for a reply that speaks of it") {
  const auto step = SmtpStep::recipient;
  all_are(Verdict::rejected, step,
          {"550 no such user", "550", "553 bad name", "550 5.1.1 unknown in relay recipient table",
           "550-5.1.10 null MX", "552 5.2.2 over quota", "550 5.2.1 disabled", "550 5.0.0 who?"});
  all_are(Verdict::failed, step,
          {"554 5.7.1 Relay access denied", "550 relay not permitted", "550 5.1.0 Sender rejected", "503 MAIL first",
           "550 Authentication required", "552 no more", "452 4.5.3 no more", "450 4.1.1 later", "554 no", "550 5.."});
  all_are(Verdict::unavailable, step, {"553 5.1.8 no such domain", "550 5.4.5 quota", "530 log in", "521 no mail"});
}

TEST_CASE("smtp rejects a message only for its size or its form") {
  const auto step = SmtpStep::message;
  all_are(Verdict::rejected, step, {"552 too large", "552 5.3.4 too large", "554 5.6.0 malformed"});
  all_are(Verdict::failed, step,
          {"554 Transaction failed", "550 5.7.1 spam", "554 5.2.2 mailbox full", "552 daily quota", "354 what?"});
  all_are(Verdict::unavailable, step, {"550 5.4.5 quota", "552 5.3.1 disk full"});
}

}  // namespace
}  // namespace outboxd
