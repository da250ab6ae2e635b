#pragma once

#include <string>
#include <vector>

#include "model/record.hpp"

namespace outboxd::follow {

/// How far a copy has come. It is the source's state, and commits with the records.
struct Position {
  /// As in `Sender`. Empty before the first commit.
  std::string box;
  std::vector<std::string> collections;
  /// As JSON.
  std::string where;
  /// Empty while the copy is being mended.
  std::string cursor;
  /// That of the last cursor.
  Seq seq{};
  /// The follower's own, when the last mending began.
  std::string epoch;

  /// Empty text gives an empty one.
  static Position parse(const std::string& text);
  std::string text() const;
};

}  // namespace outboxd::follow
