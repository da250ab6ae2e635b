#include "store/tables/jumps.hpp"

#include <algorithm>

#include "store/checksums/rows.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr int jumps_max = 1000;

}  // namespace

Seq seq_after_jump(Seq last, WallTime now, std::uint64_t nonce) {
  const std::int64_t by_clock = std::min(millis(now), (std::int64_t{1} << 52) / 1000) * 1000;
  // A lost stretch that nothing knows of may have begun with a jump from about the same seq, or at the same time by a
  // calendar that stands still.
  const std::int64_t scatter =
      checksum_of({number(last), millis(now), static_cast<std::int64_t>(nonce)}, {}) & ((std::int64_t{1} << 30) - 1);
  return Seq{std::max(number(last) + jump_min + scatter, by_clock + (scatter >> 10))};
}

void note_jump(Database& database, Seq from, Seq to) {
  database.run("INSERT OR REPLACE INTO jumps VALUES (?, ?)", to, from);
  const auto oldest_kept = database.integer("SELECT to_seq FROM jumps ORDER BY 1 DESC LIMIT 1 OFFSET ?", jumps_max - 1);
  if (!oldest_kept) return;
  database.run("UPDATE jumps SET from_seq = (SELECT min(from_seq) FROM jumps) WHERE to_seq = ?", *oldest_kept);
  database.run("DELETE FROM jumps WHERE to_seq < ?", *oldest_kept);
}

void note_lost_history(Database& database) {
  if (const auto end = database.integer("SELECT to_seq FROM jumps ORDER BY 1 DESC LIMIT 1"))
    write_counter(database, "history_lost_until", *end);
}

Seq end_of_lost_history(Database& database) { return Seq{read_counter(database, "history_lost_until")}; }

std::optional<Seq> find_next_jump(Database& database, Seq seq) {
  const auto from = database.integer("SELECT from_seq FROM jumps WHERE to_seq > ? ORDER BY to_seq LIMIT 1", seq);
  return from ? std::optional(Seq{*from}) : std::nullopt;
}

bool is_in_history(Database& database, Seq seq) {
  const auto next_jump = find_next_jump(database, seq);
  return number(seq) <= (next_jump ? number(*next_jump) : read_counter(database, "last_seq"));
}

}  // namespace outboxd
