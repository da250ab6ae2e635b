// Carrying over into a restored database what the world remembers of the stretch that it lacks.
#pragma once

#include <string>
#include <vector>

#include "backup/past.hpp"
#include "store/folder.hpp"

namespace outboxd {

class ReplacedFolder;

struct CarryRules {
  DataFolder folder;
  WallTime now;
  bool keeps_sequences = false;
  bool is_rehearsal = false;
  std::uint64_t nonce = 0;
};

/// Moves seq, the sequences and the ids of dead letters past all that the folder or `replica` knows of, and lists the
/// erasures that the next start must apply again. It leaves the outcome in the folder too, for a restore that finds
/// no database there. Returns what it did, in sentences.
std::vector<std::string> carry_over(Database& restored, const ReplacedFolder& replaced, const Past& replica,
                                    const CarryRules& rules);

}  // namespace outboxd
