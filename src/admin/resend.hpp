#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delivery/dispatcher.hpp"
#include "store/dead_letters.hpp"

namespace outboxd {

// Owing events again, and giving up dead letters. Each works in small commits between other writes, on what was there
// when it began, and returns a count. Callable from any thread.

struct DeadLetterChoice {
  std::optional<std::vector<std::int64_t>> ids;
  DeadLetterFilter filter;
  bool dry_run = false;
};

std::int64_t redrive_dead_letters(Dispatcher& dispatcher, const DeadLetterChoice& choice);
std::int64_t discard_dead_letters(Dispatcher& dispatcher, const DeadLetterChoice& choice);

struct ReplayRequest {
  Seq after{};
  std::optional<WallTime> since;
  bool dry_run = false;
};

/// Owes the destination every retained event that its filter takes today.
std::int64_t replay(Dispatcher& dispatcher, const std::string& name, const ReplayRequest& request);

}  // namespace outboxd
