#include "sinks/postgres/connection.hpp"

#include <fmt/core.h>
#include <linux/sockios.h>
#include <poll.h>
#include <postgresql/libpq-fe.h>
#include <sys/ioctl.h>

#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "base/units.hpp"
#include "sinks/broker/tls.hpp"
#include "sinks/postgres/errors.hpp"

namespace outboxd::postgres {
namespace {

using broker::Unreachable;

/// No option overrules these variables. They go before `main`, while there is no other thread to read them.
[[maybe_unused]] const bool is_environment_cleared = [] {
  for (const char* name : {"PGSERVICE", "PGDATESTYLE", "PGTZ", "PGGEQO"}) unsetenv(name);
  return true;
}();

/// For an option that would otherwise name a file in the home folder.
constexpr const char* no_file = "/dev/null/none";

std::string options_for(const Settings& settings, const broker::Server& server, const std::string& address) {
  std::map<std::string, std::string> options{{"host", server.host},
                                             {"hostaddr", address},
                                             {"port", std::to_string(server.port)},
                                             {"dbname", settings.database},
                                             {"user", settings.access.username.value_or("")},
                                             {"password", settings.access.password.value_or("")},
                                             {"channel_binding", settings.channel_binding},
                                             // `TlsTerms` does the verifying, and shows the client's certificate.
                                             {"sslmode", server.is_secure ? "require" : "disable"},
                                             {"gssencmode", "disable"},
                                             {"target_session_attrs", "read-write"},
                                             {"client_encoding", "UTF8"},
                                             {"application_name", "outboxd"}};
  for (const char* file : {"passfile", "sslrootcert", "sslcert", "sslkey", "sslcrl"}) options[file] = no_file;
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> known(PQconninfoParse("", nullptr),
                                                                             PQconninfoFree);
  if (!known) throw std::bad_alloc();
  for (const PQconninfoOption* option = known.get(); option->keyword != nullptr; ++option) {
    if (option->envvar == nullptr || std::getenv(option->envvar) == nullptr) continue;
    const std::string keyword = option->keyword;
    options.try_emplace(keyword, option->compiled != nullptr ? option->compiled
                                 : keyword == "sslcertmode"  ? "allow"
                                                             : "");
  }
  // As one string, since in libpq's arrays an empty value leaves the choice to the environment.
  std::string text;
  for (auto& [keyword, value] : options) {
    replace_all(value, "\\", "\\\\");
    replace_all(value, "'", "\\'");
    text += fmt::format("{}='{}' ", keyword, value);
  }
  return text;
}

/// The first line of libpq's complaint, less the address, which the dialer names.
std::string cause_in(std::string_view complaint) {
  complaint = complaint.substr(0, complaint.find('\n'));
  constexpr std::string_view lead_end = " failed: ";
  if (const auto end = complaint.find(lead_end);
      complaint.starts_with("connection to server ") && end != std::string_view::npos) {
    complaint.remove_prefix(end + lead_end.size());
  }
  if (complaint.starts_with("server does not support SSL")) {
    return "it offers no TLS. To do without, end the url in ?sslmode=disable";
  }
  if (complaint.starts_with("session is read-only")) return "it is read-only, as a standby is";
  return printable(complaint);
}

Refusal refusal_in(const Rows& rows, const Statement& statement) {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(rows.get(), code);
    return std::string(text != nullptr ? text : "");
  };
  const std::string state = field(PG_DIAG_SQLSTATE);
  Refusal refusal(fmt::format("PostgreSQL said {}{}: {}{}", state,
                              statement.table.empty() ? "" : " of " + statement.table,
                              printable(field(PG_DIAG_MESSAGE_PRIMARY)), advice_on(state)));
  refusal.state = state;
  refusal.detail = field(PG_DIAG_MESSAGE_DETAIL);
  refusal.names_constraint = !field(PG_DIAG_CONSTRAINT_NAME).empty();
  refusal.handles_records = statement.handles_records;
  return refusal;
}

int unacknowledged_bytes(int socket) {
  int bytes = 0;
  ioctl(socket, SIOCOUTQ, &bytes);
  return bytes;
}

}  // namespace

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(get()); }

std::string Rows::text(int row, int column) const {
  const char* value = PQgetvalue(get(), row, column);
  return value != nullptr ? value : "";
}

std::int64_t Rows::integer(int row, int column) const { return parse_integer(text(row, column)).value_or(0); }

Connection::Connection(const Settings& settings, const broker::Server& server, const std::string& address,
                       broker::Watchdog& watchdog)
    : connection_(nullptr, PQfinish) {
  std::optional<broker::TlsTerms> tls;
  if (server.is_secure) tls.emplace(settings.access, server.tls_name, watchdog.timeout());
  connection_.reset(PQconnectStart(options_for(settings, server, address).c_str()));
  if (!connection_) throw std::bad_alloc();
  // They would go to the standard error, and a trigger's may quote a record.
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*data*/, const char* /*notice*/) {}, nullptr);
  try {
    log_in(watchdog);
  } catch (const Unreachable&) {
    if (tls && !tls->trouble().empty()) throw Unreachable(tls->trouble());
    throw;
  }
}

void Connection::log_in(broker::Watchdog& watchdog) {
  PGconn* connection = connection_.get();
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK; state = PQconnectPoll(connection)) {
    if (PQstatus(connection) == CONNECTION_BAD || state == PGRES_POLLING_FAILED) fail();
    await(state == PGRES_POLLING_READING ? POLLIN : POLLOUT, watchdog);
  }
  if (PQsetnonblocking(connection, 1) != 0 || PQenterPipelineMode(connection) != 1) fail();
}

bool Connection::is_quiet() const {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
  return PQstatus(connection_.get()) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
}

std::vector<Rows> Connection::run(const std::vector<Statement>& statements, broker::Watchdog& watchdog) {
  for (const Statement& statement : statements) send(statement);
  if (PQpipelineSync(connection_.get()) != 1) fail();
  std::vector<Rows> results;
  std::optional<Refusal> refusal;
  try {
    for (const Statement& statement : statements) {
      const Rows& rows = results.emplace_back(receive(watchdog));
      if (rows.get() == nullptr) fail();
      if (PQresultStatus(rows.get()) == PGRES_FATAL_ERROR && !refusal) {
        // An error without a code is libpq's own.
        if (PQresultErrorField(rows.get(), PG_DIAG_SQLSTATE) == nullptr) fail();
        refusal = refusal_in(rows, statement);
      }
      if (receive(watchdog).get() != nullptr) fail();
    }
    if (PQresultStatus(receive(watchdog).get()) != PGRES_PIPELINE_SYNC) fail();
  } catch (const Unreachable& trouble) {
    // A server that hangs up often says why first.
    if (refusal && outcome_of(*refusal).verdict == Verdict::unreachable) throw Unreachable(refusal->what());
    throw Unreachable(fmt::format("The connection failed: {}", trouble.what()));
  }
  if (refusal) throw Refusal(*refusal);
  return results;
}

bool Connection::try_to_load(const Load& load, broker::Watchdog& watchdog) try {
  PGconn* connection = connection_.get();
  // A pipeline takes no COPY.
  if (PQexitPipelineMode(connection) != 1 || PQsendQuery(connection, load.sql.c_str()) != 1) fail();
  Rows result = receive(watchdog);
  if (PQresultStatus(result.get()) == PGRES_COPY_IN) {
    const int bytes = static_cast<int>(load.rows.size());
    if (PQputCopyData(connection, load.rows.data(), bytes) != 1 || PQputCopyEnd(connection, nullptr) != 1) fail();
    result = receive(watchdog);
  }
  if (receive(watchdog).get() != nullptr || PQenterPipelineMode(connection) != 1) fail();
  return PQresultStatus(result.get()) == PGRES_COMMAND_OK;
} catch (const Unreachable& trouble) {
  throw Unreachable(fmt::format("The connection failed: {}", trouble.what()));
}

void Connection::send(const Statement& statement) {
  constexpr int binary = 1;
  constexpr int text = 0;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const std::string& parameter : statement.parameters) {
    values.push_back(parameter.c_str());
    lengths.push_back(static_cast<int>(parameter.size()));
  }
  const std::vector formats(values.size(), binary);
  if (PQsendQueryParams(connection_.get(), statement.sql.c_str(), static_cast<int>(values.size()), nullptr,
                        values.data(), lengths.data(), formats.data(), text) != 1) {
    fail();
  }
}

Rows Connection::receive(broker::Watchdog& watchdog) {
  PGconn* connection = connection_.get();
  while (PQisBusy(connection) == 1) {
    const int unsent = PQflush(connection);
    if (unsent < 0) fail();
    // Sending also reads.
    if (PQisBusy(connection) == 0) break;
    await(unsent == 1 ? POLLIN | POLLOUT : POLLIN, watchdog);
    if (PQconsumeInput(connection) != 1) fail();
  }
  return Rows(PQgetResult(connection));
}

void Connection::await(short events, broker::Watchdog& watchdog) const {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events};
  for (int queued = unacknowledged_bytes(socket.fd);;) {
    if (watchdog.gives_up()) throw Unreachable("no answer for " + format_duration(watchdog.timeout()));
    if (poll(&socket, 1, static_cast<int>(broker::Watchdog::glance.count())) > 0) return watchdog.note_progress();
    // On a slow link, a batch leaves the system's buffer long after it entered.
    const int still_queued = unacknowledged_bytes(socket.fd);
    if (std::exchange(queued, still_queued) > still_queued) watchdog.note_progress();
  }
}

std::string Connection::quote_name(std::string_view name) const {
  return take_quoted(PQescapeIdentifier(connection_.get(), name.data(), name.size()));
}

std::string Connection::quote_text(std::string_view text) const {
  return take_quoted(PQescapeLiteral(connection_.get(), text.data(), text.size()));
}

std::string Connection::take_quoted(char* quoted) const {
  const std::unique_ptr<char, void (*)(void*)> owned(quoted, PQfreemem);
  if (!owned) fail();
  return quoted;
}

void Connection::fail() const { throw Unreachable(cause_in(PQerrorMessage(connection_.get()))); }

}  // namespace outboxd::postgres
