// What stands where an erased record's values were.
#pragma once

#include <set>
#include <string>

#include "model/event.hpp"

namespace outboxd {

struct KindTraits;

/// The same event with `"erased":true` and empty data, and without its old values. Not for one that is erased.
Event without_data(const Event& event);
/// Whether it is an erasure's notice, or an event whose data an erasure took.
bool is_erased(const Event& event);

/// Whether an erasure keeps the event from a destination that would take it otherwise: an event whose data is gone is
/// for nobody, and the notice is not for people. A mirror takes both, since it is sent the record as it is.
bool is_withheld(const Event& event, const KindTraits& kind);

/// The errors that deliveries of erased records met, since a destination's words may quote what it was sent.
class ErasedErrors {
 public:
  static constexpr std::string_view stand_in = "(erased)";

  /// False for the box's own words about a link or a status.
  static bool may_quote(std::string_view error);

  void add(const std::string& error);
  bool empty() const { return errors_.empty(); }
  /// `text` with the stand-in for each of the errors in it.
  std::string taken_out_of(std::string text) const;

 private:
  /// An error comes after those that it starts with, and must be replaced before them.
  std::set<std::string, std::greater<>> errors_;
};

}  // namespace outboxd
