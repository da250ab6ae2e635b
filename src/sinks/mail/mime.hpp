#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "sinks/mail/address.hpp"

namespace outboxd {

struct Letter {
  /// The Message-ID, without its brackets.
  std::string id;
  WallTime date;
  Mailbox from;
  std::vector<Mailbox> to;
  std::string subject;
  /// At least one of the two.
  std::optional<std::string> text;
  std::optional<std::string> html;
};

/// The letter as a MIME message in short lines that end in CRLF: 7-bit but for addresses in other scripts. No name or
/// subject can start a header of its own.
std::string to_mime(const Letter& letter);

}  // namespace outboxd
