#include "sinks/postgres/errors.hpp"

#include "base/text.hpp"
#include "support/catch.hpp"

namespace outboxd::test {
namespace {

Outcome outcome_for(std::string_view state, bool handles_records = true, bool names_constraint = false) {
  postgres::Refusal refusal("no");
  refusal.state = state;
  refusal.detail = "Failing row contains";
  refusal.handles_records = handles_records;
  refusal.names_constraint = names_constraint;
  return postgres::outcome_of(refusal);
}

}  // namespace

TEST_CASE("each of PostgreSQL's error classes blames the record or the destination") {
  const std::vector<std::pair<Verdict, std::string_view>> table{
      {Verdict::unreachable,
       "03000 08006 08P01 0A000 0B000 0F000 0L000 0P000 24000 25006 25P03 26000 28P01 2BP01 2D000 34000 3B001 3D000 "
       "3F000 40001 40P01 42501 42703 42P01 53100 53200 53300 55P03 57014 57P01 58030 72000 F0000 HV000 XX001"},
      {Verdict::rejected, "22003 22021 22P02 22P05 54001"},
      // The last is of no class that is known today.
      {Verdict::failed,
       "09000 0Z002 20000 21000 23502 23503 23505 23514 27000 2F005 38000 39000 44000 54000 P0001 ZZ000"}};
  for (const auto& [verdict, states] : table) {
    for (const std::string_view state : split(states, ' ')) {
      CAPTURE(state);
      const Outcome outcome = outcome_for(state);
      CHECK(outcome.verdict == verdict);
      CHECK(outcome.whole_batch == (verdict != Verdict::unreachable));
      // An erasure would not find a record's values in the destination's own trouble.
      CHECK(outcome.excerpt.empty() == (verdict == Verdict::unreachable));
      CHECK(outcome_for(state, false).verdict == Verdict::unreachable);
    }
  }
  CHECK(outcome_for("23514", true, true).verdict == Verdict::rejected);
}

}  // namespace outboxd::test
