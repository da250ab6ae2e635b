#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/progress.hpp"

namespace outboxd {

/// A queue with another number is rebuilt, so this format needs no migrations.
inline constexpr std::int64_t queue_format = 3;

/// An owed delivery. It refers to its entry, and does not copy the event.
struct Owed {
  /// Stored in the key alone.
  Seq seq{};
  std::string group;
  Instant at;
  std::int64_t bytes = 0;
  /// When its destination's delay began, if it has to wait for one.
  std::optional<WallTime> delayed_from;
  /// Its record, if it has a delay, so that a later change of that record can find it. Otherwise empty.
  std::string subject;

  bool has_subject_row() const { return !subject.empty() && subject != group; }
};

/// One destination's running counts.
struct Tally {
  /// The frontier as of the last save, where a restart takes up the search for work.
  Seq resume{};
  /// The last entry added.
  Seq newest{};
  std::int64_t pending = 0;
  std::int64_t pending_bytes = 0;
  std::int64_t heads = 0;
  std::int64_t delivered = 0;
  /// Filed heads that are held.
  std::int64_t held = 0;
  /// Those of `pending` whose delay has not ended. None of them is older than `gate`.
  std::int64_t delayed = 0;
  std::int64_t delayed_bytes = 0;
  Seq gate{};

  std::int64_t due() const { return pending - delayed; }
};

/// Stands for a subject. Different ones rarely have the same.
enum class SubjectMark : std::uint32_t {};
SubjectMark mark_of(std::string_view subject);

/// What a destination answered to one request.
struct KeptReply {
  /// Empty if the error is in the box's own words.
  std::string error;
  std::string excerpt;
  /// Of all that the request carried, any of which the reply may quote.
  std::vector<SubjectMark> subjects;
};

struct QueueMeta {
  std::int64_t format = queue_format;
  /// Every entry up to here is fanned out, and its deliveries are written or ended.
  Seq cursor{};
  /// How far the relay had come.
  Seq reached{};
  /// SQLite holds one of these two, or the queue is not its queue.
  std::int64_t token_saved = 0;
  std::int64_t token_offered = 0;
  std::int64_t journal_last = 0;
  std::int64_t commits = 0;
};

/// Numbers in keys take as few bytes as they can, and sort. A name in `g` and `b` is its first byte and a hash, so a
/// row there only says which delivery to look at.
///
///     a entry dest slot    an Attempt              m                  the QueueMeta
///     b dest subject seq   nothing, for an Owed    n                  a counter of the commits
///     g dest group seq     nothing, for an Owed    o dest seq         an Owed
///     h dest group         a Head                  r entry dest slot  a KeptReply
///     j number             an unsaved Change       s dest             a Tally
///     k dest since seq     a held head's group     t dest due seq     a head's group, by when it is due
namespace key {
inline constexpr std::string_view meta = "m";
inline constexpr std::string_view commits = "n";
inline constexpr std::string_view destination_tables = "bghkost";
constexpr DestinationId after(DestinationId destination) {
  return DestinationId{static_cast<std::int64_t>(destination) + 1};
}
/// Where a table's keys for a destination start.
std::string start(char table, DestinationId destination);
std::string attempt(Seq entry, DestinationId destination, int slot);
std::string reply(DestinationId destination, ReplyId id);
/// For the tables `g` and `b`.
std::string by_name(char table, DestinationId destination, std::string_view name, Seq seq);
std::string head(DestinationId destination, std::string_view group);
std::string journal(std::int64_t number);
std::string by_age(DestinationId destination, Seq seq);
/// For the tables `t` and `k`.
std::string by_time(char table, DestinationId destination, Instant time, Seq seq);
/// Those of a key that holds no name, in order.
std::array<std::int64_t, 3> numbers_of(std::string_view key);
/// For a key that `by_name` made.
Seq seq_after_name(std::string_view key);
}  // namespace key

/// Defined for `Owed`, `Tally`, `QueueMeta`, `Head`, `Change`, `Attempt` and `KeptReply`.
template <typename Value>
std::string encode(const Value& value);
/// Throws a `QueueFailure` if the bytes run out.
template <typename Value>
Value decode(std::string_view bytes);

}  // namespace outboxd
