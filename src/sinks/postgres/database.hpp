#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sinks/postgres/connection.hpp"
#include "sinks/postgres/loss_detector.hpp"
#include "sinks/postgres/table.hpp"

namespace outboxd::postgres {

/// What a destination does in its database, for the length of one job. Each call throws as `Connection::run` does, and
/// a `Refusal` may leave a transaction to be rolled back.
class RemoteDatabase {
 public:
  /// `guesses_from` lasts from job to job: the steady time before which no record is taken for new.
  RemoteDatabase(Connection& connection, broker::Watchdog& watchdog, LossDetector& detector, Duration& guesses_from,
                 std::string prefix, std::string source)
      : connection_(connection),
        watchdog_(watchdog),
        detector_(detector),
        guesses_from_(guesses_from),
        prefix_(std::move(prefix)),
        source_(std::move(source)) {}

  /// In one transaction, which also makes the tables that are missing and looks for losses.
  void write(const std::vector<const Document*>& documents);
  /// Throws unless it could write. Stores nothing.
  void rehearse();
  /// Looks for losses in these collections' tables.
  void check(const std::set<std::string>& collections);

  /// Those for which any box has made a table.
  std::vector<std::string> list_collections();
  /// The ids and versions that follow `after`, in the server's order. None if the table is missing.
  std::vector<std::pair<std::string, Seq>> list(const std::string& collection, const std::string& after,
                                                std::int64_t limit);
  /// Leaves out a row whose data no record could have.
  std::vector<Document> fetch(const std::string& collection, const std::vector<std::string>& ids);

 private:
  /// One table's part in a job.
  struct Visit {
    Table table;
    /// As they were before the job.
    TableFacts facts;
    std::string identity;
    std::vector<const Document*> stored;
    std::vector<const Document*> removed;
    bool guesses = false;
  };
  /// By collection. Every box takes its locks in this order.
  using Visits = std::map<std::string, Visit>;

  Table table_of(const std::string& collection) const;
  Visit& visit(Visits& visits, const std::string& collection) const;
  std::vector<Statement> opening() const;
  /// With `guesses`, records that look new are simply loaded, so the transaction fails if one is not.
  void transact(const std::vector<const Document*>& documents, bool guesses);
  /// Sets each one's identity, after `first`.
  void identify(Visits& visits, std::vector<Statement> first);
  /// Looks at each table and changes it, after `first`; then runs `last`, and only then notes what it has learned.
  void go_through(const Visits& visits, std::vector<Statement> first, const std::vector<Statement>& last);
  std::optional<Rows> read_if_there(Statement statement);

  Connection& connection_;
  broker::Watchdog& watchdog_;
  LossDetector& detector_;
  Duration& guesses_from_;
  std::string prefix_;
  std::string source_;
};

}  // namespace outboxd::postgres
