#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/time.hpp"

namespace outboxd {

/// A program and its arguments, which no shell ever reads.
struct Program {
  std::string path;
  /// The first is its name as it was given.
  std::vector<std::string> words;

  /// Looks along `PATH`, unless the name holds a slash. Throws a `UsageError` if there is nothing that can be run.
  static Program find(std::vector<std::string> words);
};

/// One run of a program, in a process group of its own, so that Ctrl-C does not reach it. It shares our standard
/// output, and what it writes to standard error passes through us. It is killed if the thread that started it ends.
class ChildProcess {
 public:
  struct End {
    /// Empty if a signal ended it.
    std::optional<int> exit_code;
    int signal = 0;
  };

  /// `variable` is a `NAME=value` to add to our environment. Throws `std::system_error` if no process can be made.
  ChildProcess(const Program& program, std::string_view input, std::string variable);
  ChildProcess(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Empty if it is still running after `longest`.
  std::optional<End> wait_for(Duration longest);
  /// Sends SIGTERM to its group, and SIGKILL after `grace`.
  void stop(Duration grace);
  /// The end of what it has written to standard error.
  std::string_view last_words() const;

 private:
  /// False if there was nothing to read.
  bool pass_errors_on();

  pid_t id_ = -1;
  Descriptor errors_;
  std::string last_words_;
  std::optional<End> end_;
};

}  // namespace outboxd
