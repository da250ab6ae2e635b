#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sinks/templates/template.hpp"

namespace outboxd {

struct Mailbox {
  /// For people, and maybe empty.
  std::string name;
  /// Safe to put in an SMTP command or a header as it is.
  std::string address;

  /// Reads `ann@example.com` or `Ann Lee <ann@example.com>`: exactly one address.
  static std::optional<Mailbox> parse(std::string_view text);

  /// The same for every spelling of the address.
  std::string key() const;
};

struct Recipients {
  /// Each address once.
  std::vector<Mailbox> valid;
  std::vector<std::string> invalid;

  /// Reads a comma-separated list whose substituted values went through `as_part_of_mailbox`.
  static Recipients parse(std::string_view list);

  /// A complaint that reads on from `to`, if these are too many for one mail.
  std::optional<std::string> size_fault() const;
};

/// Hides a value's punctuation from `Recipients::parse`, so that only the template's own can add a recipient.
std::string as_part_of_mailbox(std::string_view value, Tag tag);

}  // namespace outboxd
