// Following another box. Each record has one *owner*, and a *follower* keeps a copy of some of the owner's collections.
//   change    a record as it became, or its removal
//   cursor    a place in the owner's outbox. Only the owner reads it, and says whether all that follows is still there
//   mending   what a follower does where it is not: it compares, and fetches what differs
//   span      the records of a collection between two ids, which are compared as one
// `LocalOwner` answers from this box's store, `RemoteOwner` asks another box, and `wire` is what passes between them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/record.hpp"

namespace outboxd::follow {

inline constexpr std::size_t collections_max = 64;
/// As JSON. It goes in a request's target.
inline constexpr std::size_t where_bytes_max = 4096;
/// Of the follower's records. The owner may have any number there.
inline constexpr std::size_t span_records_max = 128;
/// In one request.
inline constexpr std::size_t spans_max = 64;
/// The longest ids, each byte escaped, still fit the body of a request.
inline constexpr std::size_t asked_ids_max = 100;
inline constexpr std::size_t upstream_boxes_max = 10'000;

/// Of a record's id, times and data, or the sum of those of a span.
using Digest = std::uint64_t;
Digest digest_of(const Record& record);

struct Change {
  std::string collection;
  /// Its data is null for a removal, and its seq means nothing.
  Record record;
  bool erases = false;
  /// It made no event in the owner's feed.
  bool is_silent = false;

  bool removes() const { return record.data.view().is(JsonType::null); }
  /// About what it takes, in a reply or in memory.
  std::size_t bytes() const {
    return sizeof(Change) + collection.size() + record.id.size() + record.data.text().size();
  }
};

/// In every answer.
struct Sender {
  /// Stands for the owner's lineage, so a restore keeps it.
  std::string box;
  /// In any collection.
  bool has_erased = false;
};

struct ChangesAsked {
  std::vector<std::string> collections;
  JsonText where;
  /// Empty for a follower that has none.
  std::string cursor;
};

struct Changes {
  Sender sender;
  /// If not, there are no changes, and the follower must mend before it goes on from the cursor.
  bool is_whole = false;
  /// In order. They end where a commit did.
  std::vector<Change> changes;
  std::string cursor;
  /// The cursor's.
  Seq seq{};
  bool has_more = false;
  /// By collection: the boxes that its records pass through, from the one that they belong to.
  std::map<std::string, std::vector<std::string>> upstream;
  /// Unless it is whole: the collections of which the owner holds nothing.
  std::vector<std::string> empty;
};

/// The matches in a collection that lie past an id, which is empty for the start.
struct Stretch {
  std::string collection;
  JsonText where;
  std::string after;
};

struct Span {
  /// Its last id. Empty for a span that reaches to the end.
  std::string through;
  std::int64_t count = 0;
  Digest digest = 0;
};

struct Comparison {
  Sender sender;
  /// For the first few spans, and at least one: whether it differs, or is too long to tell.
  std::vector<bool> differs;
};

struct Differences {
  Sender sender;
  /// Those that the follower lacks, by id.
  std::vector<Record> records;
  /// The places of the follower's digests that are right.
  std::vector<std::size_t> kept;
  /// The answer covers the ids up to this one. Empty if it covers the whole span.
  std::string reached;
};

struct Erasures {
  Sender sender;
  /// Places among the ids that were asked for.
  std::vector<std::size_t> erased;
};

/// Each call does a bounded piece of work, from one snapshot, and throws if there is no answer.
class Owner {
 public:
  virtual ~Owner() = default;

  virtual Changes changes(const ChangesAsked& asked) = 0;
  /// Each span begins where the one before it ends.
  virtual Comparison compare(const Stretch& stretch, const std::vector<Span>& spans) = 0;
  /// `through` is as in `Span`, and `held` has the digest of each of the follower's records there.
  virtual Differences differences(const Stretch& stretch, const std::string& through,
                                  const std::vector<Digest>& held) = 0;
  /// Which of the records have been erased past that seq, or ever if it is of another history.
  virtual Erasures erased(const std::string& collection, const std::vector<std::string>& ids, Seq after) = 0;
};

}  // namespace outboxd::follow
