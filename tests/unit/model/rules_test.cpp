#include "model/filter.hpp"
#include "model/outcome.hpp"
#include "model/rate_window.hpp"
#include "support/catch.hpp"

namespace outboxd::test {

using Action = NextStep::Action;

TEST_CASE("each HTTP status earns its verdict") {
  const auto all_are = [](std::initializer_list<int> statuses, Verdict verdict) {
    for (const int status : statuses) CHECK(verdict_of_status(status, false) == verdict);
  };
  all_are({200, 204, 299}, Verdict::delivered);
  all_are({429}, Verdict::throttled);
  all_are({401, 403, 407, 502, 503, 504}, Verdict::unavailable);
  all_are({400, 413, 415, 422}, Verdict::rejected);
  all_are({410}, Verdict::gone);
  all_are({301, 308, 404, 409, 500, 501}, Verdict::failed);
  for (const int status : {500, 502, 503, 504, 529}) CHECK(verdict_of_status(status, true) == Verdict::throttled);
  CHECK(verdict_of_status(400, true) == Verdict::rejected);
}

TEST_CASE("what follows each verdict") {
  struct Row {
    Outcome outcome;
    TryFacts facts;
    Action action;
    bool spent;
    Duration wait;
  };
  const std::vector<Row> rows{
      {{Verdict::delivered}, {}, Action::done, true, 0s},
      {{.verdict = Verdict::throttled, .retry_after = 6s}, {11}, Action::retry, false, 6001ms},
      {{.verdict = Verdict::throttled, .retry_after = 8760h}, {}, Action::retry, false, 10h},
      {{.verdict = Verdict::throttled, .retry_after = 0s}, {}, Action::retry, false, 30s},
      {{Verdict::throttled}, {}, Action::retry, false, 30s},
      {{.verdict = Verdict::deferred, .retry_after = 5s}, {11}, Action::retry, false, 5s},
      {{Verdict::unreachable}, {11}, Action::retry, false, 0s},
      {{Verdict::gone}, {11}, Action::retry, false, 0s},
      {{Verdict::unavailable}, {}, Action::retry, true, 30s},
      {{Verdict::unavailable}, {11, 1, true}, Action::retry, false, 0s},
      {{Verdict::rejected}, {}, Action::dead, true, 0s},
      {{.verdict = Verdict::rejected, .whole_batch = true}, {0, 2}, Action::split, false, 0s},
      {{.verdict = Verdict::failed, .whole_batch = true}, {0, 2}, Action::split, false, 0s},
      {{Verdict::failed}, {2, 2, true}, Action::retry, true, 120s},
      {{Verdict::failed}, {10}, Action::retry, true, 1h},
      {{Verdict::failed}, {11}, Action::retry, true, 30s},
      {{Verdict::failed}, {.attempts = 3, .cut_short_from = Instant(5min)}, Action::retry, false, 5min},
      {{Verdict::failed}, {.attempts = 12, .held_since = Instant(), .tries = 12}, Action::retry, false, 1min},
      {{Verdict::failed},
       {.attempts = 12, .held_since = Instant(), .tries = 12, .held_count = 900},
       Action::retry,
       false,
       1h},
      {{Verdict::failed},
       {.attempts = 12, .held_since = Instant(), .destination_works = true},
       Action::dead,
       false,
       0s},
      {{Verdict::failed}, {.attempts = 12, .held_since = Instant(-7 * 24h)}, Action::dead, false, 0s},
  };
  for (const Row& row : rows) {
    CAPTURE(&row - rows.data());
    const NextStep step = decide(row.outcome, row.facts, {}, Instant(), 0);
    CHECK(step.action == row.action);
    CHECK(step.attempt_spent == row.spent);
    CHECK(step.due == Instant(row.wait));
  }
}

TEST_CASE("late delays stay at the cap, and jitter only adds") {
  const RetryPolicy policy{10ms, 100ms, 100'000};
  CHECK(decide({}, {99'000}, policy, Instant(), 0).due == Instant(100ms));
  CHECK(decide({}, {99'000}, policy, Instant(), 0.999).due == Instant(109ms));
}

TEST_CASE("a rate window never lets more through than its rate, also once restored") {
  const Rate rate{10, 1s};
  RateWindow window;
  std::vector<Instant> uses;
  for (Instant now; now < Instant(10s); now += 7ms) {
    window = RateWindow::from_text(window.to_text());
    if (window.opens_at(rate, now) > now) continue;
    window.use(rate, now);
    uses.push_back(now);
  }
  CHECK(uses.size() >= 95);
  for (std::size_t at = 10; at < uses.size(); ++at) REQUIRE(uses[at] - uses[at - 10] > 1s);
}

TEST_CASE("a rate window has room exactly while it is open, and many uses at once keep to its rate") {
  const Rate rate{10, 1s};
  RateWindow window;
  std::vector<Instant> uses;
  for (Instant now; now < Instant(10s); now += 1ms) {
    const std::int64_t room = window.room(rate, now);
    REQUIRE((room > 0) == (window.opens_at(rate, now) == now));
    if (room == 0 || millis(now) % 50 != 0) continue;
    const std::int64_t count = std::min<std::int64_t>(room, 3);
    window.use(rate, now, count);
    uses.insert(uses.end(), static_cast<std::size_t>(count), now);
  }
  CHECK(uses.size() >= 90);
  for (std::size_t at = 10; at < uses.size(); ++at) REQUIRE(uses[at] - uses[at - 10] > 1s);
}

TEST_CASE("filters pick events by type and by data") {
  const auto [filter, type, taken] = GENERATE(table<std::string, std::string, bool>({
      {"{}", "orders.created", true},
      {"{}", "outboxd.alert.raised", false},
      {R"({"events":["*.raised"]})", "outboxd.alert.raised", false},
      {R"({"events":["outboxd.*"]})", "outboxd.alert.raised", true},
      {R"({"events":["orders.*"]})", "orders2.created", false},
      {R"({"events":["x","*.created"]})", "orders.created", true},
      {R"({"where":{"status":"paid","total":{"gte":100,"lt":100.01}}})", "a", true},
      {R"({"where":{"total":{"gt":100}}})", "a", false},
      {R"({"where":{"total":"100.0"}})", "a", false},
      {R"({"where":{"total":{"lte":"z"}}})", "a", false},
      {R"({"where":{"who.city":{"in":["Ulm","Bonn"]},"gone":{"not":1,"exists":false}}})", "a", true},
      {R"({"where":{"status":{"not":"paid"}}})", "a", false},
  }));
  const auto data = JsonView::trusted(R"({"status":"pa\u0069d","total":100.0,"who":{"city":"Ulm"}})");
  CAPTURE(filter, type);
  CHECK(
      Filter::from_json(JsonView::trusted(filter)).takes(Event::make({type, {}, false, data}, Seq{1}, 0, {}, "box")) ==
      taken);
}

}  // namespace outboxd::test
