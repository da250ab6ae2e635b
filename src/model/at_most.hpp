#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/problem.hpp"

namespace outboxd {

namespace code {
inline constexpr Code too_many_records{409, "too_many_records"};
}  // namespace code

/// A request would change more records than its caller has allowed.
struct TooManyRecords : Problem {
  /// `fate` is what would become of them, as in `deleted`.
  TooManyRecords(std::int64_t count, std::string_view fate, std::optional<std::int64_t> at_most);

  std::int64_t count;
};

}  // namespace outboxd
