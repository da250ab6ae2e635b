#include "app/control_socket.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace outboxd {
namespace {

Descriptor listen_at(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  unlink(path.c_str());
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Nobody can connect before `listen`, by which time the mode is set.
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    throw storage_problem("make the socket control.sock in the data folder", errno);
  }
  return listener;
}

}  // namespace

ControlAddress::ControlAddress(const DataFolder& folder)
    : folder_(open(folder.path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  if (!folder_) throw storage_problem("open the folder " + folder.path, errno);
}

std::string ControlAddress::path() const { return fmt::format("/proc/self/fd/{}/control.sock", folder_.get()); }

ControlSocket::ControlSocket(const DataFolder& folder, Handler handler)
    : address_(folder), server_(listen_at(address_.path()), std::move(handler)) {}

ControlSocket::~ControlSocket() {
  unlink(address_.path().c_str());
  // A command whose token has been saved must still get to see it.
  server_.stop(2s);
}

}  // namespace outboxd
