#include "sinks/postgres/errors.hpp"

#include <algorithm>
#include <array>

namespace outboxd::postgres {
namespace {

/// The classes in the manual's "PostgreSQL Error Codes" that no record can cause.
constexpr std::array<std::string_view, 27> destination_classes{
    "03", "0A", "0B", "0F", "24", "26", "2D", "34", "3B",  // The session is not as we left it, as behind a pooler.
    "08", "57",                    // The connection is lost; a shutdown, or a cancelled statement.
    "0L", "0P", "28",              // Roles and logins.
    "25",                          // A standby, or a database that is read-only.
    "2B", "3D", "3F", "42",        // The database, schema or table is wrong, or not ours to write.
    "40", "55", "72",              // A deadlock, a lock, or another transaction.
    "53", "58", "F0", "HV", "XX",  // Disk, memory and connections; its files, and its own faults.
};

Verdict verdict_of(const Refusal& refusal) {
  const std::string_view state = refusal.state;
  const std::string_view its_class = state.substr(0, 2);
  if (!refusal.handles_records || std::ranges::count(destination_classes, its_class) > 0) return Verdict::unreachable;
  // A value that it cannot hold, nesting beyond its stack, or a CHECK. A missing partition has a CHECK's code too.
  if (its_class == "22" || state == "54001" || (state == "23514" && refusal.names_constraint)) return Verdict::rejected;
  // Another constraint, an index's limit or a trigger. Each may refuse all records, or take this one later.
  return Verdict::failed;
}

}  // namespace

std::string_view advice_on(std::string_view state) {
  // A column is missing or of another type, or the key is another.
  constexpr std::array<std::string_view, 4> other_shape{"42703", "42804", "42883", "42P10"};
  return std::ranges::count(other_shape, state) > 0 ? ". If that table is another program's, set table_prefix" : "";
}

Outcome outcome_of(const Refusal& refusal) {
  const Verdict verdict = verdict_of(refusal);
  const bool blames_record = verdict != Verdict::unreachable;
  return {.verdict = verdict,
          .error = refusal.what(),
          .excerpt = blames_record ? refusal.detail : "",
          .whole_batch = blames_record};
}

}  // namespace outboxd::postgres
