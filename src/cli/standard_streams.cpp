#include "cli/standard_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <climits>
#include <functional>

#include "app/signals.hpp"
#include "base/files.hpp"
#include "cli/command.hpp"

namespace outboxd {
namespace {

/// In pieces that a pipe which is ready takes without blocking.
void copy(int from, int to, const std::function<void()>& before_each_piece) {
  std::string piece(PIPE_BUF, '\0');
  for (long size = 0; (size = read(from, piece.data(), piece.size())) != 0;) {
    if (size < 0) throw storage_problem("read the backup", errno);
    for (long at = 0, written = 0; at < size; at += written) {
      before_each_piece();
      written = write(to, piece.data() + at, static_cast<std::size_t>(size - at));
      if (written < 0) throw storage_problem("write the backup", errno);
    }
  }
  // Only a file can be synced.
  if (fsync(to) != 0 && errno != EINVAL && errno != EROFS) throw storage_problem("write the backup", errno);
}

}  // namespace

bool means_standard_output(const std::string& name) { return name == "-" || name == "/dev/stdout"; }

void refuse_terminal(int stream) {
  if (isatty(stream) != 0) throw UsageError("A backup is no text, so - needs a pipe or a file, not a terminal");
}

void copy_to_standard_output(const std::string& path, const StopSignals& signals) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // Nothing is left behind now, however this ends.
  unlink(path.c_str());
  copy(file.get(), STDOUT_FILENO, [&] {
    constexpr int millis_between_looks = 200;
    pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
    do {
      if (signals.wait_for(0s)) throw Problem(code::storage_error, "The backup was stopped before its end");
    } while (poll(&output, 1, millis_between_looks) == 0);
  });
}

void copy_from_standard_input(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  copy(STDIN_FILENO, file.get(), [] {});
}

}  // namespace outboxd
