#include "sinks/postgres/database.hpp"

#include <algorithm>
#include <span>

#include "base/problem.hpp"
#include "sinks/postgres/errors.hpp"

namespace outboxd::postgres {
namespace {

constexpr std::string_view undefined_table = "42P01";
/// Only a backlog gains from a guess.
constexpr std::size_t guessing_batch_min = 500;
/// A wrong guess leaves an error in the server's log.
constexpr Duration rest_after_wrong_guess = 1h;

// Settings last for one transaction, so that they also hold behind a pooler.

/// A read must not keep batches waiting. And with stale statistics, the server would sort all rows for each page.
Statement reading_terms() {
  return {"SELECT set_config('lock_timeout', '1s', true), set_config('enable_sort', 'off', true)"};
}

/// The server gives up on a lock before we give up on it, and soon frees the locks of a box that has vanished. Asking
/// for the transaction's id meets a server that takes no writes before any record can be blamed for that.
Statement writing_terms(Duration timeout) {
  return {
      "SELECT set_config('lock_timeout', $1::text, true), set_config('enable_sort', 'off', true), "
      "set_config('idle_in_transaction_session_timeout', '5min', true), set_config('tcp_keepalives_idle', '30', "
      "true), set_config('tcp_keepalives_interval', '10', true), txid_current()",
      {std::to_string(std::clamp<Duration>(timeout / 2, 1ms, 1h).count())}};
}

std::vector<std::pair<std::string, Seq>> versions_in(const Rows& rows) {
  std::vector<std::pair<std::string, Seq>> versions;
  versions.reserve(static_cast<std::size_t>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) versions.emplace_back(rows.text(row, 0), Seq{rows.integer(row, 1)});
  return versions;
}

Versions by_id(const Rows& rows) {
  const auto versions = versions_in(rows);
  return {versions.begin(), versions.end()};
}

/// The server has refused a load, as when a record has a row after all.
struct WrongGuess : std::exception {};

/// A record that has never been changed most likely has no row.
void load_or_store(const Table& table, const std::vector<const Document*>& documents,
                   std::vector<Statement>& statements, std::vector<Load>& loads) {
  // One is always stored, since only that refuses a table without the key.
  std::vector<const Document*> others{documents.front()};
  std::vector<const Document*> unchanged;
  for (const Document* document : std::span(documents).subspan(1)) {
    (document->created_at == document->updated_at ? unchanged : others).push_back(document);
  }
  statements.push_back(table.store(others));
  if (!unchanged.empty()) loads.push_back(table.load(unchanged));
}

}  // namespace

Table RemoteDatabase::table_of(const std::string& collection) const {
  return {connection_, prefix_, collection, source_};
}

RemoteDatabase::Visit& RemoteDatabase::visit(Visits& visits, const std::string& collection) const {
  if (const auto found = visits.find(collection); found != visits.end()) return found->second;
  return visits.emplace(collection, Visit{table_of(collection), detector_.facts(collection)}).first->second;
}

std::vector<Statement> RemoteDatabase::opening() const {
  // A batch that we gave up on may still be committing. The lock keeps it from landing after a later removal.
  return {{"BEGIN ISOLATION LEVEL READ COMMITTED"},
          writing_terms(watchdog_.timeout()),
          take_lock("source " + prefix_ + '/' + source_)};
}

void RemoteDatabase::write(const std::vector<const Document*>& documents) {
  const Duration now = system_clock().steady();
  if (documents.size() >= guessing_batch_min && now >= guesses_from_) {
    try {
      return transact(documents, true);
    } catch (const WrongGuess&) {
      guesses_from_ = now + rest_after_wrong_guess;
    }
    connection_.run({{"ROLLBACK"}}, watchdog_);
  }
  transact(documents, false);
}

void RemoteDatabase::transact(const std::vector<const Document*>& documents, bool guesses) {
  Visits visits;
  for (const Document* document : documents) {
    Visit& its = visit(visits, document->key.collection);
    (document->data ? its.stored : its.removed).push_back(document);
    its.guesses = guesses;
  }
  identify(visits, opening());
  std::vector<Statement> creations;
  for (const auto& [collection, each] : visits) {
    if (each.identity.empty() && !each.stored.empty())
      std::ranges::move(each.table.create(), std::back_inserter(creations));
  }
  if (!creations.empty()) identify(visits, std::move(creations));
  go_through(visits, {}, {{.sql = "COMMIT", .handles_records = true}});
}

void RemoteDatabase::rehearse() {
  const auto results = connection_.run({writing_terms(watchdog_.timeout()), Table::ask_for_rights(prefix_)}, watchdog_);
  if (results.back().size() > 0) return;
  throw broker::Unreachable("The user may not make tables, and has none to write to. Grant it CREATE on its schema");
}

void RemoteDatabase::check(const std::set<std::string>& collections) {
  if (collections.empty()) return;
  Visits visits;
  for (const std::string& collection : collections) visit(visits, collection);
  identify(visits, {});
  go_through(visits, {reading_terms()}, {});
}

void RemoteDatabase::identify(Visits& visits, std::vector<Statement> first) {
  std::size_t at = first.size();
  for (const auto& [collection, each] : visits) first.push_back(each.table.identify());
  const auto results = connection_.run(first, watchdog_);
  for (auto& [collection, each] : visits) {
    const Rows& rows = results.at(at++);
    each.identity = rows.size() > 0 ? rows.text(0, 0) : "";
  }
}

void RemoteDatabase::go_through(const Visits& visits, std::vector<Statement> first,
                                const std::vector<Statement>& last) {
  struct Places {
    std::size_t look = 0;
    std::optional<std::size_t> any_row;
  };
  std::vector<Statement> statements = std::move(first);
  std::vector<Load> loads;
  std::map<std::string, Places> places;
  for (const auto& [collection, each] : visits) {
    if (each.identity.empty()) continue;
    Places& its = places[collection] = {statements.size()};
    const bool is_met = !each.facts.identity.empty();
    statements.push_back(is_met ? each.table.find_versions(each.facts.known_ids()) : each.table.list("", 1));
    if (!each.removed.empty()) statements.push_back(each.table.remove(each.removed));
    if (each.stored.empty()) {
      its.any_row = statements.size();
      statements.push_back(each.table.list("", 1));
    } else if (each.guesses) {
      load_or_store(each.table, each.stored, statements, loads);
    } else {
      statements.push_back(each.table.store(each.stored));
    }
  }
  const auto results = connection_.run(statements, watchdog_);
  for (const Load& load : loads) {
    if (!connection_.try_to_load(load, watchdog_)) throw WrongGuess();
  }
  // In a round trip of its own, so that a batch which we give up on while it waits is never committed.
  if (!last.empty()) connection_.run(last, watchdog_);

  for (const auto& [collection, each] : visits) {
    const auto its = places.find(collection);
    const Versions found = its == places.end() ? Versions() : by_id(results.at(its->second.look));
    // Rows of ours in a table that we have not met are from an earlier destination, or an earlier box.
    const bool is_sound =
        each.facts.identity.empty() ? found.empty() : each.facts.are_borne_out_by(each.identity, found);
    if (!is_sound) detector_.suspect();
    TableFacts facts{each.identity, is_sound ? each.facts.known_rows : Versions()};
    facts.note_written(each.stored, each.removed);
    if (facts.known_rows.empty() && its != places.end() && its->second.any_row) {
      facts.known_rows = by_id(results.at(*its->second.any_row));
    }
    detector_.keep(collection, facts);
  }
}

std::vector<std::string> RemoteDatabase::list_collections() {
  const auto results = connection_.run({Table::list_collections(prefix_)}, watchdog_);
  std::vector<std::string> names;
  for (int row = 0; row < results.back().size(); ++row) {
    if (std::string name = results.back().text(row, 0); is_name(name)) names.push_back(std::move(name));
  }
  return names;
}

std::optional<Rows> RemoteDatabase::read_if_there(Statement statement) try {
  return std::move(connection_.run({reading_terms(), std::move(statement)}, watchdog_).back());
} catch (const Refusal& refusal) {
  if (refusal.state != undefined_table) throw;
  return std::nullopt;
}

std::vector<std::pair<std::string, Seq>> RemoteDatabase::list(const std::string& collection, const std::string& after,
                                                              std::int64_t limit) {
  const auto rows = read_if_there(table_of(collection).list(after, limit));
  if (!rows) return {};
  return versions_in(*rows);
}

std::vector<Document> RemoteDatabase::fetch(const std::string& collection, const std::vector<std::string>& ids) {
  std::vector<Document> documents;
  const auto rows = read_if_there(table_of(collection).fetch(ids));
  for (int row = 0; rows && row < rows->size(); ++row) {
    try {
      documents.push_back({.key = {collection, rows->text(row, 0)},
                           .seq = Seq{rows->integer(row, 1)},
                           .data = JsonText::parse(rows->text(row, 4)),
                           .created_at = WallTime(Duration(rows->integer(row, 2))),
                           .updated_at = WallTime(Duration(rows->integer(row, 3)))});
    } catch (const Problem&) {
      continue;
    }
  }
  return documents;
}

}  // namespace outboxd::postgres
