#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/dispatcher.hpp"

namespace outboxd {

// Making, replacing and deleting destinations. Each change is on disk when its call returns, and each refusal is a
// `Problem`. Callable from any thread.

struct PutResult {
  bool created = false;
  /// A signing secret that was made just now. It is never shown again.
  std::optional<std::string> new_secret;
};

PutResult put_destination(Dispatcher& dispatcher, const std::string& name, JsonView spec);
void delete_destination(Dispatcher& dispatcher, const std::string& name);

/// Makes the configuration file's destinations so, and pauses those that have left it.
void apply_file_destinations(Dispatcher& dispatcher, const std::vector<Destination>& wanted);

/// Signs with `secret`, or with a new one, and for `overlap` with the old one too. Returns the secret now in force.
std::string rotate_secret(Dispatcher& dispatcher, const std::string& name, std::optional<std::string> secret,
                          Duration overlap);

}  // namespace outboxd
