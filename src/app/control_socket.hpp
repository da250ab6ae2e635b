#pragma once

#include <string>

#include "http/server.hpp"
#include "store/folder.hpp"

namespace outboxd {

/// Where the data folder's control socket is, for as long as this lives.
class ControlAddress {
 public:
  explicit ControlAddress(const DataFolder& folder);

  /// Short however deep the folder lies: a socket's address holds only 107 bytes.
  std::string path() const;

 private:
  Descriptor folder_;
};

/// Lets commands ask the running server to write for them, since SQLite's file must have only one writing process.
/// Only the server's own user, and root, can connect.
class ControlSocket {
 public:
  /// The caller holds the folder's lock, so a socket that is already there is a dead server's, and is replaced.
  ControlSocket(const DataFolder& folder, Handler handler);
  ~ControlSocket();

 private:
  ControlAddress address_;
  Server server_;
};

}  // namespace outboxd
