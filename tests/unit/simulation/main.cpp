// Runs a range of seeds on all cores, each in a process of its own, so that one that crashes or hangs ends no other.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <set>
#include <span>
#include <thread>

#include "base/log.hpp"
#include "base/text.hpp"
#include "store/migrations.hpp"
#include "support/fakes.hpp"
#include "unit/simulation/simulation.hpp"

namespace outboxd::test {
namespace {

constexpr unsigned seconds_for_each_step = 1;

struct Options {
  std::int64_t first = 1;
  std::int64_t last = 1000;
  SimulationSettings settings;
};

std::optional<Options> read_options(std::span<char*> arguments) {
  Options options;
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    const std::string_view text = *argument;
    if (text == "--log") {
      options.settings.is_aloud = true;
    } else if (text == "--steps") {
      const auto steps = ++argument == arguments.end() ? std::nullopt : parse_integer(*argument);
      if (!steps || *steps < 1 || *steps > 1'000'000) return std::nullopt;
      options.settings.steps = static_cast<int>(*steps);
    } else {
      const auto ends = split(text, '-');
      const auto first = parse_integer(ends.front());
      const auto last = parse_integer(ends.back());
      if (ends.size() > 2 || !first || !last || *first > *last) return std::nullopt;
      options.first = *first;
      options.last = *last;
    }
  }
  return options;
}

[[noreturn]] void run_seed(std::int64_t seed, const SimulationSettings& settings) {
  alarm(60 + seconds_for_each_step * static_cast<unsigned>(settings.steps));
  log::configure(log::Level::info, log::Format::text);
  // The box logs each fault that it is dealt.
  if (!settings.is_aloud) expect(std::freopen("/dev/null", "w", stderr) != nullptr, "the log can be silenced");
  const std::string fault = simulate(static_cast<std::uint64_t>(seed), settings);
  if (!fault.empty()) fmt::print("Seed {}: {}\n", seed, fault);
  (void)std::fflush(stdout);
  _exit(fault.empty() ? 0 : 1);
}

/// Returns the seeds that failed.
std::set<std::int64_t> run_seeds(const Options& options) {
  const std::size_t cores = options.settings.is_aloud ? 1 : std::max(1U, std::thread::hardware_concurrency());
  std::map<pid_t, std::int64_t> running;
  std::set<std::int64_t> failed;
  for (std::int64_t seed = options.first; seed <= options.last || !running.empty();) {
    if (seed <= options.last && running.size() < cores) {
      (void)std::fflush(stdout);
      const pid_t child = fork();
      expect(child >= 0, "a process can be started");
      if (child == 0) run_seed(seed, options.settings);
      running[child] = seed++;
      continue;
    }
    int status = 0;
    const std::int64_t ended = running.extract(wait(&status)).mapped();
    if (status != 0) failed.insert(ended);
    if (WIFSIGNALED(status)) {
      fmt::print("Seed {}: {}\n", ended, WTERMSIG(status) == SIGALRM ? "it hangs" : strsignal(WTERMSIG(status)));
    }
  }
  return failed;
}

}  // namespace
}  // namespace outboxd::test

int main(int count, char** arguments) {
  using namespace outboxd::test;
  const auto options = read_options({arguments + 1, arguments + count});
  if (!options) {
    fmt::print(stderr, "Usage: simulate [SEED or FIRST-LAST] [--steps COUNT] [--log]\n");
    return 2;
  }
  // Real syncs would take most of the time. One folder holds all the others, so a seed that crashes leaves nothing.
  if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 0);
  const TempFolder scratch;
  setenv("TMPDIR", scratch.path().c_str(), 1);

  // Once, for all the processes.
  for (std::int64_t format = 1; format <= outboxd::latest_format(); ++format) outboxd::definitions_of(format);

  const auto failed = run_seeds(*options);
  const std::int64_t seeds = options->last - options->first + 1;
  fmt::print("{} of {} seeds passed.\n", seeds - std::ssize(failed), seeds);
  if (failed.empty()) return 0;
  std::string list;
  for (const std::int64_t seed : failed) list += fmt::format(" {}", seed);
  fmt::print("These failed:{}\nSee every step of one with: ./dev simulate {} --steps {} --log\n", list, *failed.begin(),
             options->settings.steps);
  return 1;
}
