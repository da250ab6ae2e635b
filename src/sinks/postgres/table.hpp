#pragma once

#include <string>
#include <vector>

#include "model/document.hpp"
#include "sinks/postgres/connection.hpp"

namespace outboxd::postgres {

/// The statements for one box's rows in one collection's table.
class Table {
 public:
  Table(const Connection& connection, const std::string& prefix, const std::string& collection, std::string source);

  /// Gives the collections whose tables a box has made under this prefix, as far as the user may read them.
  static Statement list_collections(const std::string& prefix);
  /// Gives a row if the user may make tables, or may write to one that has the prefix.
  static Statement ask_for_rights(const std::string& prefix);

  /// Gives no row if the table is missing. Otherwise a text that changes when the table is made anew or truncated, and
  /// when the server restarts or another takes its place, which every restore of its files involves.
  Statement identify() const;
  /// Safe while other boxes do the same.
  std::vector<Statement> create() const;

  /// For records that have never been changed. The server refuses it if one has a row.
  Load load(const std::vector<const Document*>& documents) const;
  // Each leaves a row alone unless its document `replaces` it.
  Statement store(const std::vector<const Document*>& documents) const;
  Statement remove(const std::vector<const Document*>& documents) const;

  /// Gives `id` and `seq`, in the order of ids.
  Statement list(const std::string& after, std::int64_t limit) const;
  /// Gives `id` and `seq`.
  Statement find_versions(const std::vector<std::string>& ids) const;
  /// Gives `id`, `seq`, both times in milliseconds, and `data`, which is null if it is far too large for a record.
  Statement fetch(const std::vector<std::string>& ids) const;

 private:
  Statement select(std::string_view columns, const std::vector<std::string>& ids) const;

  /// Both are quoted.
  std::string name_;
  std::string comment_;
  std::string source_;
};

/// Waits until no other transaction has the lock of this name, and keeps it until this one ends.
Statement take_lock(std::string_view name);

}  // namespace outboxd::postgres
