#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/client_commands.hpp"
#include "cli/terminal.hpp"

namespace outboxd {
namespace {

constexpr Duration reconnect_pause = 500ms;
constexpr std::size_t shown_data_bytes_max = 200;
constexpr std::size_t line_bytes_max = 5 * mib;

/// Thrown to end the stream once `--count` events have been printed.
struct Enough {};

std::string shortened(JsonView value) {
  const std::string_view text = value.text();
  return printable(clip(text, shown_data_bytes_max)) + (text.size() > shown_data_bytes_max ? "…" : "");
}

std::string line_for_people(JsonView event) {
  const auto previous = event.find("previous");
  return fmt::format("{}  {}  {}  {}  {}{}\n", shown(event["timestamp"]), shown(event["seq"]), shown(event["type"]),
                     shown(event["subject"]), shortened(event["data"]),
                     previous ? "  was " + shortened(*previous) : "");
}

/// Prints the events of a stream, and of the streams that carry on where it broke off.
class Follower {
 public:
  Follower(const Arguments& arguments, std::int64_t after, std::optional<std::int64_t> count)
      : client_(arguments),
        filters_(query_of(arguments, {"--type", "--subject", "--include"})),
        as_json_(arguments.has("--json")),
        after_(after),
        left_(count) {}

  /// Returns why the stream ended. Throws if trying again cannot help, or if there never was a stream.
  std::string follow_once() {
    unread_.clear();
    is_open_ = false;
    try {
      client_.send({.target = fmt::format("/v1/events/stream?after={}{}", after_, filters_),
                    .download = [this](std::string_view piece) { take(piece); }});
      return "The server ended the stream";
    } catch (const Problem& problem) {
      if (problem.code.status == 410) {
        throw Problem(
            problem.code, problem.what(),
            "To start over, run outboxd export COLLECTION FILE --json, and give its follow_after as --after.");
      }
      const bool may_pass =
          problem.code.status >= 502 && problem.code.status <= 504 && !problem.is(code::storage_error);
      if (!may_pass || !was_ever_open_) throw;
      return problem.what();
    }
  }

  /// Whether the last try got as far as a stream.
  bool was_open() const { return is_open_; }

 private:
  void take(std::string_view piece) {
    if (!std::exchange(is_open_, true)) fmt::print(stderr, "Following events after seq {}.\n", after_);
    was_ever_open_ = true;
    for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
      take_line(unread_.append(piece.substr(0, end)));
      unread_.clear();
      piece.remove_prefix(end + 1);
    }
    if (unread_.append(piece).size() > line_bytes_max) throw std::runtime_error("The reply is not a stream of events");
  }

  void take_line(std::string_view line) {
    constexpr std::string_view prefix = "data: ";
    if (!line.starts_with(prefix)) return;
    const JsonText event = JsonText::parse(line.substr(prefix.size()), JsonText::depth_max + 1);
    print_out(as_json_ ? event.text() + '\n' : line_for_people(event.view()));
    after_ = event.view()["seq"].integer().value_or(after_);
    if (left_ && --*left_ == 0) throw Enough();
  }

  Client client_;
  std::string filters_;
  bool as_json_;
  std::int64_t after_;
  std::optional<std::int64_t> left_;
  std::string unread_;
  bool is_open_ = false;
  bool was_ever_open_ = false;
};

int tail(const Arguments& arguments) {
  const auto count = number_option(arguments, "--count", 1);
  auto after = number_option(arguments, "--after", 0);
  // Being told to stop is how it usually ends, and every line has been flushed.
  for (const int signal : {SIGINT, SIGTERM}) (void)std::signal(signal, [](int /*signal*/) { _exit(0); });
  // The start is fixed here, so that nothing is missed if the stream breaks before its first event.
  if (!after) after = Client(arguments).get("/v1/status").view()["outbox"]["last_seq"].integer();

  Follower follower(arguments, after.value_or(0), count);
  try {
    for (;; std::this_thread::sleep_for(reconnect_pause)) {
      const std::string reason = follower.follow_once();
      if (follower.was_open()) fmt::print(stderr, "{}. Reconnecting.\n", reason);
    }
  } catch (const Enough&) {
    return 0;
  }
}

}  // namespace

Command tail_command() {
  return {.name = "tail",
          .help = "Print events as they happen; it reconnects, and misses none",
          .examples = {"outboxd tail", "outboxd tail --type 'orders.*' --json", "outboxd tail --after 0 --count 20"},
          .options = reply_options({{"--after", "SEQ", "Start after this seq (the latest)"},
                                    {"--type", "PATTERNS", "Only events of such types, with commas between them"},
                                    {"--subject", "SUBJECT", "Only events about this, such as orders/1001"},
                                    {"--include", "previous", "Also show what each update changed"},
                                    {"--count", "N", "Exit after this many events"}}),
          .run = tail};
}

}  // namespace outboxd
