#include <fmt/core.h>
#include <sys/stat.h>
#include <sysexits.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <exception>
#include <functional>
#include <future>
#include <thread>
#include <utility>

#include "app/signals.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/child_process.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

using std::chrono::steady_clock;

constexpr std::int64_t concurrency_max = 64;
constexpr Duration receive_wait = 30s;
constexpr Duration prompt_reply = 500ms;
constexpr Duration reply_patience = 15s;
constexpr Duration reconnect_pause = 500ms;
constexpr Duration look_interval = 100ms;
constexpr Duration stop_grace = 10s;

/// Thrown through a request, to cut it short.
struct Stopped {};

void give_up_after(steady_clock::time_point deadline) {
  if (steady_clock::now() > deadline) throw NoReply("The server does not answer", "");
}

Duration duration_option(const Arguments& arguments, const std::string& flag, Duration usual, Duration most) {
  const auto text = arguments.get(flag);
  const Duration duration = text ? parse_duration(*text).value_or(0s) : usual;
  if (duration < 1s || duration > most) {
    throw UsageError(fmt::format("{} must be a duration from 1s to {}", flag, format_duration(most)));
  }
  return duration;
}

/// Why an event is not acknowledged.
struct Failure {
  std::string error;
  bool reject = false;
};

std::optional<Failure> failure_of(const ChildProcess::End& end, std::string_view last_words) {
  if (end.exit_code == 0) return std::nullopt;
  const std::string how =
      end.exit_code ? fmt::format("Exit code {}", *end.exit_code) : fmt::format("Ended by signal {}", end.signal);
  return Failure{last_words.empty() ? how : fmt::format("{}: {}", how, last_words), end.exit_code == EX_DATAERR};
}

/// Runs a program for each event of one destination. Several threads may call `work` at once.
class Shift {
 public:
  explicit Shift(const Arguments& arguments)
      : program_(Program::find(arguments.values.at("--"))),
        lease_(duration_option(arguments, "--lease", 30s, limits::lease_max)),
        timeout_(duration_option(arguments, "--timeout", 1h, 30 * 24h)),
        drains_(arguments.has("--drain")),
        client_(arguments),
        path_("/v1/destinations/" + percent_encode(arguments.get("NAME").value()) + '/') {
    // A wrong address, token or name fails here. Later, a server that is away is waited for.
    client_.call("POST", path_ + "ack", R"({"receipts":[]})");
  }

  void work() {
    try {
      while (!takes_no_more_ && (take_one() || !drains_)) {
      }
    } catch (const Stopped&) {
      return;
    } catch (const std::exception&) {
      take_no_more();
      throw;
    }
  }

  void take_no_more() { takes_no_more_ = true; }
  void stop_programs() { stops_programs_ = true; }

 private:
  /// False if there was none.
  bool take_one() {
    JsonWriter body;
    body.begin_object().field("wait", format_duration(drains_ ? 0s : receive_wait));
    body.field("lease", format_duration(lease_)).end_object();
    const ClientRequest request{.method = "POST", .target = path_ + "receive", .body = body.take()};
    const JsonText reply = insist([&] { return await_event(request); }, takes_no_more_);
    const std::vector<JsonView> items = reply.view()["items"].elements();
    for (const JsonView item : items) report(item, run(item));
    return !items.empty();
  }

  JsonText await_event(ClientRequest request) const {
    const auto began = steady_clock::now();
    std::string reply;
    request.download = [&](std::string_view piece) { reply += piece; };
    request.progress = [&](std::int64_t /*sent*/) {
      give_up_after(began + receive_wait + reply_patience);
      // To drop a reply that is on its way would cost its event an attempt.
      if (takes_no_more_ && reply.empty() && steady_clock::now() - began > prompt_reply) throw Stopped();
    };
    client_.send(request);
    return JsonText::parse(reply, 2 * JsonText::depth_max);
  }

  std::optional<Failure> run(JsonView item) {
    ChildProcess child(program_, std::string(item["event"].text()) + '\n',
                       "OUTBOXD_ATTEMPT=" + std::string(item["attempt"].text()));
    const auto stop = [&](std::string why) {
      child.stop(std::min(stop_grace, lease_ / 3));
      return Failure{std::move(why)};
    };
    const auto began = steady_clock::now();
    for (auto extend_at = began + lease_ / 3;;) {
      if (const auto end = child.wait_for(look_interval)) return failure_of(*end, child.last_words());
      const auto now = steady_clock::now();
      if (stops_programs_) return stop("The worker was told to stop");
      if (now - began >= timeout_) return stop("Timed out after " + format_duration(timeout_));
      if (now < extend_at) continue;
      const auto is_held = extend(item);
      if (is_held == false) return stop("Stopped, as another worker may have the event by now");
      extend_at = now + (is_held ? lease_ / 3 : std::min(reconnect_pause, lease_ / 3));
    }
  }

  /// Whether the lease still holds. Empty if the server is away.
  std::optional<bool> extend(JsonView item) {
    const auto reply = try_once([&] { return tell(item, "extend", json_object("lease", format_duration(lease_))); });
    return reply ? std::optional(reply->view()["stale"].elements().empty()) : std::nullopt;
  }

  void report(JsonView item, const std::optional<Failure>& failure) {
    const std::string id = shown(item["event"]["id"]);
    JsonWriter fields;
    fields.begin_object();
    if (failure) {
      fields.field("error", failure->error).field("reject", failure->reject);
      fmt::print(stderr, "{}, attempt {}: {}\n", id, shown(item["attempt"]), printable(failure->error));
    }
    const JsonText outcome = fields.end_object().take_json();
    const JsonText reply = insist([&] { return tell(item, failure ? "nack" : "ack", outcome); }, stops_programs_);
    if (!failure && !reply.view()["stale"].elements().empty()) {
      fmt::print(stderr, "{}: its lease had ended, so it may come again\n", id);
    }
  }

  JsonText tell(JsonView item, const char* action, const JsonText& fields) const {
    const JsonText receipts = json_object("receipts", std::vector{item["receipt"].string()});
    const auto deadline = steady_clock::now() + reply_patience;
    return client_.send({.method = "POST",
                         .target = path_ + action,
                         .body = merge_patch(receipts.view(), fields.view()).text(),
                         .progress = [deadline](std::int64_t /*sent*/) { give_up_after(deadline); }});
  }

  JsonText insist(const std::function<JsonText()>& request, const std::atomic<bool>& gives_up) {
    for (;; std::this_thread::sleep_for(reconnect_pause)) {
      if (auto reply = try_once(request)) return std::move(*reply);
      if (gives_up) throw Stopped();
    }
  }

  /// Empty if it failed, and trying again may help.
  std::optional<JsonText> try_once(const std::function<JsonText()>& request) {
    try {
      JsonText reply = request();
      if (is_away_.exchange(false)) fmt::print(stderr, "The server answers again.\n");
      return reply;
    } catch (const Problem& problem) {
      if (problem.code.status < 500 && problem.code.status != 429) throw;
      if (!is_away_.exchange(true)) fmt::print(stderr, "{}. Trying again.\n", problem.what());
      return std::nullopt;
    }
  }

  const Program program_;
  const Duration lease_;
  const Duration timeout_;
  const bool drains_;
  const Client client_;
  const std::string path_;
  std::atomic<bool> takes_no_more_ = false;
  std::atomic<bool> stops_programs_ = false;
  std::atomic<bool> is_away_ = false;
};

int work(const Arguments& arguments) {
  if (!arguments.has("--")) throw UsageError("Give the command after --, as in: outboxd work invoices -- ./send");
  const std::int64_t concurrency = number_option(arguments, "--concurrency", 1).value_or(1);
  if (concurrency > concurrency_max) throw UsageError(fmt::format("--concurrency is at most {}", concurrency_max));
  // Ignored, as a parent may leave it, it would hide every exit code.
  (void)std::signal(SIGCHLD, SIG_DFL);
  Shift shift(arguments);

  const StopSignals signals;
  std::vector<std::future<void>> threads(static_cast<std::size_t>(concurrency));
  for (auto& thread : threads) thread = std::async(std::launch::async, &Shift::work, &shift);
  int stops = 0;
  for (const auto& thread : threads) {
    while (thread.wait_for(look_interval) != std::future_status::ready) {
      if (!signals.wait_for(0s)) continue;
      if (++stops > 1) shift.stop_programs();
      shift.take_no_more();
      if (stops == 1) fmt::print(stderr, "Stopping once the running commands end. A second signal ends them.\n");
    }
  }
  for (auto& thread : threads) thread.get();
  return 0;
}

}  // namespace

Command work_command(unsigned given_umask) {
  return {.name = "work",
          .help = "Run a command for each event of a pull destination, with the event on its standard input",
          .examples = {"outboxd work invoices -- ./send-invoice", "outboxd work prints --concurrency 4 -- lp -d till"},
          .options = client_options(
              {{"NAME", "DESTINATION", "A destination of kind pull", true},
               {"--", "COMMAND...", "Exit code 0 acknowledges the event, 65 rejects it, any other spends an attempt"},
               {"--concurrency", "N", "Run up to this many at once (1)"},
               {"--lease", "DURATION", "How soon an event goes to another worker if this one dies (30s)"},
               {"--timeout", "DURATION", "End a command that runs longer (1h)"},
               {"--drain", "", "Exit once no event is ready"}}),
          .run = [given_umask](const Arguments& arguments) {
            // The files that a command makes are not ours to hide.
            umask(given_umask);
            return work(arguments);
          }};
}

}  // namespace outboxd
