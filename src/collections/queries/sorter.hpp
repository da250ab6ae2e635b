#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/units.hpp"

namespace outboxd {

class Store;

/// Sorts any number of records' keys in little memory: one *run* of them, and a block of each run that is finished.
///
/// Finished runs go to a scratch file in the data folder. It has no name, and gives its space back as it is read. It is
/// encrypted under a key that only this object has, so an erasure need not look there, and damage to it is noticed.
/// SQLite's own sorter would leave the values readable, and cannot pause. For one thread at a time.
class Sorter {
 public:
  struct Item {
    std::string_view key;
    std::string_view id;
  };

  explicit Sorter(Store& store, std::size_t run_bytes = 4 * mib);

  /// Throws `disk_full` rather than go on below the disk's floor.
  void add(Item item);
  /// The next by key, which is valid until the next call. Nothing may be added after the first.
  std::optional<Item> next();

 private:
  /// An item of the run in memory, with the start of its key for quick comparisons.
  struct Place {
    std::array<std::uint64_t, 2> start;
    std::size_t offset;
  };

  /// What is left of a run in the file.
  struct Run {
    std::int64_t kept_from;
    std::int64_t offset;
    std::int64_t end;
    std::string block;
    std::size_t at = 0;
  };

  void sort_places();
  void write_run();
  void append_block(std::string& sealed, std::string_view block) const;
  bool read_block(Run& run) const;
  void start_reading();

  Store& store_;
  std::size_t run_bytes_;
  std::string items_;
  std::vector<Place> places_;
  std::size_t places_given_ = 0;

  Descriptor file_;
  std::string secret_;
  std::int64_t file_bytes_ = 0;
  std::vector<Run> runs_;
  /// The runs by their next keys, as a heap; and after it the one whose item was given last.
  std::vector<Run*> heap_;
  bool is_reading_ = false;
};

}  // namespace outboxd
