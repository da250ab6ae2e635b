#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/event.hpp"
#include "model/query/where.hpp"
#include "sources/outboxd/owner.hpp"
#include "sqlite/database.hpp"

namespace outboxd::follow {

/// Reads the outbox for a follower. Unlike the feed, it has the changes that made no event, and the records' own times.
class ChangeReader {
 public:
  /// All three outlive it, and `database` holds one snapshot meanwhile.
  ChangeReader(Database& database, const std::vector<std::string>& collections, const Where& where);

  std::string cursor_at(Seq seq) const;
  /// The cursor's seq, if the outbox tells all that has become of the collections since.
  std::optional<Seq> resume(const std::string& cursor) const;

  /// Adds the changes past `after`. If it stops before the last, which it does only between two commits, it returns
  /// the seq that it has reached.
  std::optional<Seq> read(Seq after, std::size_t page_bytes, std::vector<Change>& changes) const;

 private:
  std::optional<Change> change_of(const Entry& entry) const;

  Database& database_;
  const std::vector<std::string>& collections_;
  const Where& where_;
  const std::string epoch_;
};

}  // namespace outboxd::follow
