#pragma once

#include <functional>
#include <string>
#include <vector>

#include "net/link.hpp"
#include "net/network.hpp"
#include "net/smtp_dialogue.hpp"

namespace outboxd {

struct SmtpServer {
  Link link;
  /// For `smtp://`: upgrade to TLS, or send nothing.
  bool starttls = true;
  /// Empty for no login, or for the one in the URL.
  std::string username;
  std::string password;
};

/// Takes one outcome for each recipient, or a single one if there are none.
using SmtpDone = std::function<void(std::vector<Outcome>)>;

/// Sends one message over a connection of its own. Callable from any thread. `done` runs on the event loop, unless
/// the send is cancelled first.
Network::Cancel send_smtp(Network& network, SmtpServer server, Envelope envelope, SmtpDone done);

}  // namespace outboxd
