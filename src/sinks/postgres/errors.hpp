#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "model/outcome.hpp"

namespace outboxd::postgres {

/// The server answered a statement with an error.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// The five characters of its SQLSTATE.
  std::string state;
  /// May quote a record.
  std::string detail;
  bool names_constraint = false;
  /// As in its `Statement`.
  bool handles_records = false;
};

/// What to add to the server's words for this SQLSTATE. Mostly nothing.
std::string_view advice_on(std::string_view state);

/// For each record in the batch that met it. `unreachable` unless a record may be to blame.
Outcome outcome_of(const Refusal& refusal);

}  // namespace outboxd::postgres
