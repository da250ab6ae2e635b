#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sinks/broker/protocol.hpp"
#include "sinks/postgres/settings.hpp"
#include "sinks/postgres/statement.hpp"

struct pg_conn;
struct pg_result;

namespace outboxd::postgres {

/// What a statement gave. A null reads as empty, or as zero.
class Rows {
 public:
  /// Takes it over.
  explicit Rows(pg_result* result);

  int size() const;
  std::string text(int row, int column) const;
  std::int64_t integer(int row, int column) const;
  pg_result* get() const { return result_.get(); }

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

/// One connection to a server that takes writes. Nothing in the environment or the home folder has a say in it.
/// Whatever waits throws `broker::Unreachable` once the link fails or the watchdog gives up.
class Connection {
 public:
  /// `address` is one of the server's, in digits, and the only one that is used.
  Connection(const Settings& settings, const broker::Server& server, const std::string& address,
             broker::Watchdog& watchdog);

  /// False if the server has spoken unasked, as it does when it hangs up.
  bool is_quiet() const;

  /// In one round trip, and in one transaction unless they begin or end one. Throws a `Refusal` for the first that
  /// fails, and then the rest were not run.
  std::vector<Rows> run(const std::vector<Statement>& statements, broker::Watchdog& watchdog);

  /// Within a transaction that `run` has begun. False if the server refuses it, which spoils that transaction.
  bool try_to_load(const Load& load, broker::Watchdog& watchdog);

  // For the two places in which SQL takes no parameter.
  std::string quote_name(std::string_view name) const;
  std::string quote_text(std::string_view text) const;

 private:
  void log_in(broker::Watchdog& watchdog);
  void send(const Statement& statement);
  Rows receive(broker::Watchdog& watchdog);
  void await(short events, broker::Watchdog& watchdog) const;
  std::string take_quoted(char* quoted) const;
  [[noreturn]] void fail() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace outboxd::postgres
