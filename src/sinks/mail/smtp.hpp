#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/link.hpp"
#include "net/network.hpp"
#include "sinks/mail/smtp_dialogue.hpp"

namespace outboxd {

struct SmtpServer {
  Link link;
  /// For `smtp://`: upgrade to TLS, or send nothing.
  bool starttls = true;
  /// Empty for no login, or for the one in the URL.
  std::string username;
  std::string password;
  /// An OAuth2 token, to log in by XOAUTH2 in place of the password.
  std::string token;
  /// Set while only the second choice of login mechanisms works, so that not every mail begins with a refused login.
  /// Copies share it, on the event loop.
  std::shared_ptr<bool> takes_second_choice = std::make_shared<bool>(false);
};

/// The status of the outcomes when the server turned the password or the token away.
inline constexpr int smtp_login_refused = 535;

/// How long the reply to the message itself is waited for, where the link's timeout is at least `patient_timeout`.
/// Servers scan a message before they answer, and giving up sends a second copy; RFC 5321 asks for ten minutes.
inline constexpr Duration last_reply_wait = 10min;
inline constexpr Duration patient_timeout = 15s;

/// Takes one outcome for each recipient, or a single one if there are none.
using SmtpDone = std::function<void(std::vector<Outcome>)>;

/// Sends one message over a connection of its own. Callable from any thread. `done` runs on the event loop, unless
/// the send is cancelled first. It may outlast the link's timeout: see `last_reply_wait`.
Network::Cancel send_smtp(Network& network, SmtpServer server, Envelope envelope, SmtpDone done);

}  // namespace outboxd
