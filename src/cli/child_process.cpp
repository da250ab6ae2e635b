#include "cli/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/text.hpp"
#include "cli/command.hpp"

namespace outboxd {
namespace {

constexpr std::size_t last_words_bytes_max = 400;
constexpr std::size_t read_bytes = 4096;
/// Enough to empty a pipe. What the program has left running may write to it for ever.
constexpr int last_reads_max = 16;
constexpr Duration look_interval_max = 100ms;
/// As a shell's.
constexpr int exit_code_not_run = 127;

template <typename Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "Cannot start the command");
  return result;
}

bool can_run(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

/// Unlike a pipe, it takes any size at once, whether or not the program reads it.
Descriptor file_in_memory(std::string_view content) {
  Descriptor file(checked(memfd_create("input", MFD_CLOEXEC)));
  while (!content.empty()) {
    content.remove_prefix(static_cast<std::size_t>(checked(write(file.get(), content.data(), content.size()))));
  }
  checked(lseek(file.get(), 0, SEEK_SET));
  return file;
}

std::vector<char*> environment_with(std::string& variable) {
  const std::string prefix = variable.substr(0, variable.find('=') + 1);
  std::vector<char*> all{variable.data()};
  for (char** each = environ; *each != nullptr; ++each) {
    if (!std::string_view(*each).starts_with(prefix)) all.push_back(*each);
  }
  all.push_back(nullptr);
  return all;
}

/// Runs between `fork` and `exec`, where nothing may allocate or lock.
[[noreturn]] void become(const char* path, char** words, char** environment, int input, int errors) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int ignored : {SIGPIPE, SIGXFSZ}) (void)std::signal(ignored, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  dup2(input, STDIN_FILENO);
  dup2(errors, STDERR_FILENO);
  execvpe(path, words, environment);
  constexpr std::string_view complaint = "The command, or its interpreter, cannot be run\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, complaint.data(), complaint.size());
  _exit(exit_code_not_run);
}

}  // namespace

Program Program::find(std::vector<std::string> words) {
  const std::string name = words.at(0);
  if (name.find('/') != std::string::npos) {
    if (!can_run(name)) throw UsageError(quote(name) + " is no file that can be run");
    return {name, std::move(words)};
  }
  const char* folders = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  for (const std::string_view folder : split(folders != nullptr ? folders : "/usr/bin:/bin", ':')) {
    std::string path = std::string(folder.empty() ? "." : folder) + '/' + name;
    if (can_run(path)) return {std::move(path), std::move(words)};
  }
  throw UsageError("There is no command " + quote(name) + " on PATH");
}

ChildProcess::ChildProcess(const Program& program, std::string_view input, std::string variable) {
  std::vector<std::string> texts = program.words;
  std::vector<char*> words(texts.size() + 1);
  std::ranges::transform(texts, words.begin(), [](std::string& text) { return text.data(); });
  std::vector<char*> environment = environment_with(variable);
  const Descriptor input_file = file_in_memory(input);
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  errors_ = Descriptor(ends[0]);
  const Descriptor its_errors(ends[1]);
  checked(fcntl(errors_.get(), F_SETFL, O_NONBLOCK));

  id_ = checked(fork());
  if (id_ == 0) become(program.path.c_str(), words.data(), environment.data(), input_file.get(), its_errors.get());
  // Here too, so that the group is there whichever of the two runs first.
  setpgid(id_, id_);
}

ChildProcess::~ChildProcess() {
  if (end_) return;
  kill(-id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::optional<ChildProcess::End> ChildProcess::wait_for(Duration longest) {
  const auto deadline = std::chrono::steady_clock::now() + longest;
  // The pipe closes a moment before the process can be waited for.
  for (Duration pause = 1ms; !end_;) {
    int status = 0;
    if (waitpid(id_, &status, WNOHANG) == id_) {
      end_ = WIFEXITED(status) ? End{WEXITSTATUS(status)} : End{std::nullopt, WTERMSIG(status)};
      for (int reads = 0; reads < last_reads_max && pass_errors_on();) ++reads;
      break;
    }
    const auto left = std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now());
    if (left <= 0ms) break;
    pollfd watched{.fd = errors_.get(), .events = POLLIN};
    if (poll(&watched, 1, static_cast<int>(std::min(left, errors_ ? look_interval_max : pause).count())) > 0) {
      pass_errors_on();
    } else {
      pause = errors_ ? pause : std::min(2 * pause, look_interval_max);
    }
  }
  return end_;
}

void ChildProcess::stop(Duration grace) {
  if (end_) return;
  kill(-id_, SIGTERM);
  wait_for(grace);
  // Also for what it has started.
  kill(-id_, SIGKILL);
  while (!wait_for(look_interval_max)) {
  }
}

std::string_view ChildProcess::last_words() const { return trim(last_words_); }

bool ChildProcess::pass_errors_on() {
  std::array<char, read_bytes> piece{};
  const long size = errors_ ? read(errors_.get(), piece.data(), piece.size()) : -1;
  if (size == 0) errors_ = Descriptor();
  if (size <= 0) return false;
  (void)std::fwrite(piece.data(), 1, static_cast<std::size_t>(size), stderr);
  last_words_.append(piece.data(), static_cast<std::size_t>(size));
  last_words_.erase(0, last_words_.size() - std::min(last_words_.size(), last_words_bytes_max));
  return true;
}

}  // namespace outboxd
