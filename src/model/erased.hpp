// What stands where an erased record's values were.
#pragma once

#include <string_view>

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

/// For a destination's error, which may have quoted what it was sent.
inline constexpr std::string_view erased_error = "(erased)";

}  // namespace outboxd
