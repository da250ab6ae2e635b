#pragma once

#include <string>
#include <vector>

#include "replica/content.hpp"

namespace outboxd {

/// Makes a database of objects' contents, given in order from the start of a snapshot to a moment.
class Replay {
 public:
  /// `database` is empty, and is of no use unless `finish` returns.
  explicit Replay(Database& database) : database_(database) {}

  void apply(std::string_view content);
  /// Brings it to this version's format, makes what is not copied, and surveys it. Throws `data_damaged` if it is not
  /// sound.
  void finish();

 private:
  void begin(std::int64_t format, std::int64_t page_size);
  void fill_indexes();

  Database& database_;
  std::int64_t format_ = 0;
  std::vector<TableAccess> tables_;
};

}  // namespace outboxd
