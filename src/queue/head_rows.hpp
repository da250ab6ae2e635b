#pragma once

#include <functional>
#include <optional>
#include <string>

#include "queue/tables.hpp"

namespace outboxd {

/// One destination's filed heads, by group and by when they are due. Each change goes into the journal.
class HeadRows {
 public:
  /// Where a head stands in the order of due times.
  using Turn = std::pair<Instant, Seq>;
  /// Returns false to end the scan.
  using Visit = std::function<bool(Turn, const std::string& group)>;

  HeadRows(Tables& tables, DestinationId destination, Account& account)
      : tables_(tables), destination_(destination), account_(account) {}

  static Turn turn_of(const Head& head) { return {head.due, head.seq}; }

  std::optional<Head> find(const std::string& group) const;
  void scan_by_due(Turn from, const Visit& visit) const;

  /// `before` is the group's head as it is filed now, if it is.
  void file(const Head& head, const std::optional<Head>& before);
  void release(const Head& filed);
  /// For a rebuild: files a head that SQLite has already.
  void restore(const Head& head) { put(head); }

 private:
  void put(const Head& head);
  /// All but the row by group.
  void unlist(const Head& filed);

  Tables& tables_;
  DestinationId destination_;
  Account& account_;
};

}  // namespace outboxd
