#pragma once

#include <optional>
#include <string>

#include "replica/content.hpp"

namespace outboxd {

/// How far a snapshot has read.
struct ScanPlace {
  std::size_t table = 0;
  /// The packed key of the last row, or empty before the table's first.
  std::string after;
};

/// The content of one object.
struct Capture {
  std::string content;
  ChangeLogStop change_log;
  /// Where the snapshot goes on. Empty if it is whole, or none was under way.
  std::optional<ScanPlace> scan;
  /// How much of the content is the snapshot's.
  std::size_t scan_bytes = 0;
  bool has_erasure = false;
  bool is_damaged = false;
};

/// Reads, in one short transaction, the rows that the change log names and then a snapshot's next rows, until it has
/// about `bytes_wanted`. Empty if the change log is broken. A row that fails its checksum is reported as damage, and
/// throws.
std::optional<Capture> capture(Database& database, const std::vector<TableAccess>& tables,
                               const std::optional<ScanPlace>& scan, std::size_t bytes_wanted);

}  // namespace outboxd
