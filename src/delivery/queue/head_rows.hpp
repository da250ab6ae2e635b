#pragma once

#include <functional>
#include <optional>
#include <string>

#include "delivery/queue/tables.hpp"

namespace outboxd {

/// One destination's filed heads, by group, by when they are due, and by since when they are held. Each change goes
/// into the journal.
class HeadRows {
 public:
  /// Where a head stands in an order of times.
  using Turn = std::pair<Instant, Seq>;
  /// Returns false to end the scan.
  using Visit = std::function<bool(Turn, const std::string& group)>;

  HeadRows(Tables& tables, DestinationId destination, Account& account)
      : tables_(tables), destination_(destination), account_(account) {}

  static Turn turn_of(const Head& head) { return {head.due, head.seq}; }

  std::optional<Head> find(const std::string& group) const;
  void scan_by_due(Turn from, const Visit& visit) const { scan('t', from, visit); }
  void scan_held(Turn from, const Visit& visit) const { scan('k', from, visit); }

  /// `before` is the group's head as it is filed now, if it is.
  void file(const Head& head, const std::optional<Head>& before);
  void release(const Head& filed);
  /// For a rebuild: files a head that SQLite has already.
  void restore(const Head& head) { put(head); }

 private:
  void scan(char table, Turn from, const Visit& visit) const;
  void put(const Head& head);
  /// All but the row by group.
  void unlist(const Head& filed);

  Tables& tables_;
  DestinationId destination_;
  Account& account_;
};

}  // namespace outboxd
