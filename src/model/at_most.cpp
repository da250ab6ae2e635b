#include "model/at_most.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace outboxd {

TooManyRecords::TooManyRecords(std::int64_t count, std::string_view fate, std::optional<std::int64_t> at_most)
    : Problem(code::too_many_records,
              fmt::format("{} would be {}{}. Nothing was changed", counted(count, "record"), fate,
                          at_most ? fmt::format(", and at most {} may be", *at_most) : ""),
              fmt::format("If that is meant, give at_most={}.", count)),
      count(count) {}

}  // namespace outboxd
