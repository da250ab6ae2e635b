#pragma once

namespace outboxd {

/// The note of a mirror that holds records or versions which the box has lost: how many its last reconcile counted.
inline constexpr const char* lost_note = "lane.lost";
/// Its value where the mirror cannot be listed.
inline constexpr const char* lost_uncounted = "?";

}  // namespace outboxd
