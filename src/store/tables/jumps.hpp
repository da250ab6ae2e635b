// The jumps of seq. One is made wherever history may have been lost, so that no seq of the lost stretch is used again.
#pragma once

#include "base/codes.hpp"
#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

namespace code {
inline constexpr Code history_changed{410, "history_changed"};
}  // namespace code

inline constexpr std::int64_t jump_min = std::int64_t{1} << 32;

/// Whether a jump may lie between two seqs.
constexpr bool is_jump_apart(Seq earlier, Seq later) { return number(later) - number(earlier) >= jump_min; }

/// Where seq goes on from: past anything that a lost stretch of history after `last` could have used. `nonce` sets
/// apart two jumps from the same seq at the same time.
Seq seq_after_jump(Seq last, WallTime now, std::uint64_t nonce = 0);

/// For the commit that raises `last_seq` so. Past a limit, the oldest jumps become one.
void note_jump(Database& database, Seq from, Seq to);

/// The latest jump passed over history that was lost. Not all do: the loss of the queue alone makes one too.
void note_lost_history(Database& database);
/// Where the latest such jump ended. Zero if there was none.
Seq end_of_lost_history(Database& database);

/// Where the first jump after that seq began, if there has been one.
std::optional<Seq> find_next_jump(Database& database, Seq seq);

/// Whether `last_seq` has ever stood there, which it has not inside a jump or past the end.
bool is_in_history(Database& database, Seq seq);

}  // namespace outboxd
