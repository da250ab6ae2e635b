#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/codes.hpp"

namespace outboxd {

/// Why a request was refused or a store failed. It is caught at the request or step boundary; nothing was changed.
class Problem : public std::runtime_error {
 public:
  Problem(Code code, const std::string& detail, std::string hint = {})
      : std::runtime_error(detail), code(code), hint(std::move(hint)) {}

  bool is(Code other) const { return code.name == other.name; }

  /// The same problem, said to be in `place`.
  Problem within(std::string_view place) const {
    Problem located(code, std::string(place) + ": " + what(), hint);
    located.field = field;
    located.op = op;
    return located;
  }

  Code code;
  std::string hint;
  /// The dotted path of the field at fault, if one is.
  std::string field;
  /// In a transaction, the index of the op at fault.
  std::optional<std::size_t> op;
};

}  // namespace outboxd
