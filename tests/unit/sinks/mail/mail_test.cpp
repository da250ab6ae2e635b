#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "sinks/mail/mime.hpp"
#include "sinks/mail/progress.hpp"
#include "sinks/mail/recipient_limit.hpp"
#include "sinks/mail/settings.hpp"
#include "sinks/mail/smtp_dialogue.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd {
namespace {

using Catch::Contains;
using test::repeated;
using Strings = std::vector<std::string>;

/// Each valid recipient as `name|address`.
Strings recipients(const std::string& source, const std::string& data) {
  Strings found;
  const JsonText event = JsonText::parse(R"({"data":)" + data + "}");
  for (const Mailbox& mailbox : Recipients::parse(Template(source).render(event.view(), as_part_of_mailbox)).valid) {
    found.push_back(mailbox.name + '|' + mailbox.address);
  }
  return found;
}

/// Sends what is waiting, takes the reply a byte at a time, and gives what was sent.
std::string take_turn(SmtpDialogue& dialogue, std::string_view reply) {
  std::string said(dialogue.output());
  dialogue.sent(said.size());
  for (const char& byte : reply) dialogue.receive({&byte, 1});
  return said;
}

TEST_CASE("mail templates have a limit on their size") {
  const FieldList fields = MailSettings::declare();
  const JsonText source = JsonWriter().value(repeated("x", 131073)).take_json();
  CHECK_THROWS_WITH(std::ranges::find(fields, "text", &Field::name)->check(source.view()), Contains("128KiB"));
}

TEST_CASE("mail recipients come from the template's punctuation, never from a value's") {
  CHECK(recipients(R"(a@x.test; "Lee, \"B\"" <b@x.test>, A@X.test,,)", "{}") ==
        Strings{"|a@x.test", R"(Lee, "B"|b@x.test)"});
  CHECK(recipients("{{#data}}{{.}},{{/data}}", R"(["a@x.test","Lee, B <b@x.test>","箱@例え.test"])") ==
        Strings{"|a@x.test", "Lee, B|b@x.test", "|箱@例え.test"});
  CHECK(recipients("{{data}} <a@x.test>", R"("\" <e@y.test>, x")") == Strings{R"(" <e@y.test>, x|a@x.test)"});
  CHECK(recipients("{{data}}, a@x.test", R"("\"")") == Strings{"|a@x.test"});

  for (const char* value : {R"("a@x.test, e@y.test")", R"("a@x.test;e@y.test")", R"("a@x.test e@y.test")",
                            R"("a@x.test\ne@y.test")", R"("a@x.test\r\nBcc: e@y.test")", R"("a@x.test, <e@y.test>")",
                            R"("A <a@x.test>, E <e@y.test>")", R"("a@x.test>\r\nRCPT TO:<e@y.test")",
                            R"("a@x.test\u0000")", R"(["a@x.test","e@y.test"])", R"("a")", R"("a..b@x.test")"}) {
    for (const char* source : {"{{data}}", "{{{data}}}", "Ann <{{&data}}>"}) {
      INFO(source << " with " << value);
      CHECK(recipients(source, value).empty());
    }
  }
}

TEST_CASE("mail is written in short 7-bit lines, and each encoded word holds whole characters") {
  const std::string subject = repeated("Größe 箱📦", 40);
  const std::string message = to_mime({.id = "i@x.test",
                                       .date = WallTime(1'773'480'413'120ms),
                                       .from = {"Lädchen", "a@x.test"},
                                       .to = {{"B\r\nBcc: e@y.test", "b@x.test"}},
                                       .subject = subject,
                                       .text = repeated("é=", 3000) + " \nbare\rreturn\n"});
  std::string decoded;
  for (const auto line : split(std::string_view(message).substr(0, message.size() - 1), '\n')) {
    CHECK(line.size() <= 77);
    CHECK(line.find('\r') == line.size() - 1);
    CHECK_FALSE(line.starts_with("Bcc"));
    if (!line.starts_with("Subject: =?") && !line.starts_with(" =?")) continue;
    const std::string word = base64_decode(split(line, '?').at(3)).value();
    CHECK(is_utf8(word));
    decoded += word;
  }
  CHECK(decoded == subject);
  CHECK_THAT(message, Contains("Date: Sat, 14 Mar 2026 09:26:53 +0000\r\n") && Contains("=20\r\nbare=0Dreturn\r\n"));
}

TEST_CASE("mail dialogue gives each recipient its own verdict") {
  SmtpDialogue dialogue({"s@x.test", {"a@x.test", "b@x.test", "é@x.test"}, ".first\r\n.\r\n"}, true);
  CHECK(take_turn(dialogue, "250-fine\r\n250 go on\r\n") == "MAIL FROM:<s@x.test> SMTPUTF8\r\n");
  CHECK(take_turn(dialogue, "550 who?\r\n") == "RCPT TO:<a@x.test>\r\n");
  CHECK(take_turn(dialogue, "451 later\r\n") == "RCPT TO:<b@x.test>\r\n");
  CHECK(take_turn(dialogue, "250\r\n") == "RCPT TO:<é@x.test>\r\n");
  CHECK(take_turn(dialogue, "354 go\r\n") == "DATA\r\n");
  CHECK(take_turn(dialogue, "250 queued\r\n") == "..first\r\n..\r\n.\r\n");
  CHECK(dialogue.output() == "QUIT\r\n");
  CHECK(dialogue.outcomes().at(0).verdict == Verdict::rejected);
  CHECK(dialogue.outcomes().at(1).verdict == Verdict::failed);
  CHECK(dialogue.outcomes().at(2).excerpt == "250 queued");
}

TEST_CASE("mail dialogue takes no odd reply for success") {
  const auto verdict_after = [](const std::string& replies) {
    SmtpDialogue dialogue({"s@x.test", {"a@x.test"}, "x\r\n"}, false);
    take_turn(dialogue, replies);
    REQUIRE(dialogue.has_ended());
    return dialogue.outcomes().at(0).verdict;
  };
  CHECK(verdict_after("250 a\r\n250 b\r\n354 c\r\n250 d\r\n") == Verdict::failed);
  CHECK(verdict_after("HTTP/1.1 200 OK\r\n") == Verdict::failed);
  CHECK(verdict_after("\r\n") == Verdict::failed);
  CHECK(verdict_after(repeated("250-more\r\n", 7000)) == Verdict::failed);
  CHECK(verdict_after("553 no\r\n") == Verdict::unavailable);
  for (const char* reply : {"421 bye\r\n", "530 log in\r\n", "535 wrong\r\n"}) {
    CHECK(verdict_after(reply) == Verdict::unavailable);
  }
}

TEST_CASE("mail progress retries only who is owed, and ends as a dead letter if anyone was refused") {
  MailProgress first("");
  first.note("a", {.verdict = Verdict::delivered});
  first.note("b", {.verdict = Verdict::rejected, .error = "SMTP 550", .status = 550});
  first.note("c", {.verdict = Verdict::deferred, .retry_after = 9s});
  first.note("d", {.verdict = Verdict::deferred, .retry_after = 5s});
  CHECK(first.outcome().retry_after == 5s);

  MailProgress second(first.outcome().sink_state.value());
  CHECK((!second.is_owed("a") && !second.is_owed("b") && second.is_owed("c")));
  second.note("c", {.verdict = Verdict::delivered});
  second.note("d", {.verdict = Verdict::delivered});
  CHECK(second.outcome().verdict == Verdict::rejected);
  CHECK(second.outcome().error == "Sent to 3, but not to b: SMTP 550");

  const MailProgress redriven(second.outcome().sink_state.value());
  CHECK((!redriven.is_owed("a") && redriven.is_owed("b")));
}

TEST_CASE("mail recipient limit counts what was sent or is in flight, and forgets clear windows") {
  test::FakeClock clock;
  const auto notes = std::make_shared<Notes>();
  RecipientLimit limit({2, 1h}, RunningClock(clock, Instant()), notes);
  CHECK_FALSE(limit.reserve("a"));
  CHECK_FALSE(limit.reserve("a"));
  CHECK(limit.reserve("a") == 250ms);
  limit.settle("a", true);
  limit.settle("a", false);
  CHECK_FALSE(limit.reserve("a"));
  limit.settle("a", true);

  clock.advance(10min);
  RecipientLimit restarted({2, 1h}, RunningClock(clock, Instant(10min)), notes);
  CHECK(restarted.reserve("a") == 50min + 1ms);
  CHECK_FALSE(restarted.reserve("b"));
  clock.advance(51min);
  CHECK_FALSE(restarted.reserve("a"));
  CHECK(notes->with_prefix("").empty());
}

}  // namespace
}  // namespace outboxd
