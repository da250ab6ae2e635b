// The id of a peer's record at its head office is the peer's name, `~`, and the id that it has there.
#pragma once

#include <cstddef>
#include <string_view>

namespace outboxd {

inline constexpr char owner_mark = '~';

/// With the names before it. The longest name fits before the longest id, and Meilisearch takes no more than this.
inline constexpr std::size_t copy_id_bytes_max = 368;

/// As `check_record_id`, for a record that may be a copy, and so have a longer id than a box would give its own.
void check_stored_id(std::string_view id);

}  // namespace outboxd
