#pragma once

#include <functional>
#include <optional>

#include "http/call.hpp"

namespace outboxd {

/// An action's `through`, past which it leaves everything alone. A dry run that sends `"now"` is told the number, and
/// the real run that sends this number touches nothing that was not counted.
class Bound {
 public:
  /// `now` gives the latest number in use.
  Bound(Fields& fields, const std::function<std::int64_t()>& now);

  /// Past everything, where none was asked for.
  std::int64_t last() const { return last_.value_or(number(seq_max)); }
  /// The member `through`, if a bound was asked for.
  void write(JsonWriter& out) const;
  /// The reply of an action that has one count to tell.
  Reply reply(std::string_view name, std::int64_t count) const;

 private:
  std::optional<std::int64_t> last_;
};

}  // namespace outboxd
