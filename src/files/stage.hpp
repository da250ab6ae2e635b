#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "json/view.hpp"

namespace outboxd {

class Scratch;
class Store;

struct StagedRow {
  std::string id;
  JsonText record;
};

/// An import's checked rows, which wait in the scratch database, so that memory does not grow with them.
class Stage {
 public:
  Stage(Store& store, Scratch& scratch, std::string collection);

  /// Adds the row, or returns the line of the earlier one that has its id. Throws as `Scratch::count` does.
  std::optional<std::int64_t> add(std::int64_t line, std::string_view id, JsonView record);
  std::optional<std::int64_t> line_of(std::string_view id);
  /// `id`, or if a row has that, `id-2`, `id-3` and so on at each call.
  std::string id_apart(const std::string& id);

  /// Throws `disk_full` unless there is room to store the rows and their events.
  void check_room();

  struct Changes {
    std::int64_t rows = 0;
    /// About what they take once stored, with their events.
    std::int64_t bytes = 0;
  };
  /// The rows that differ from what is stored now.
  Changes changes();

  std::int64_t size() const { return rows_; }
  /// The next rows after the first `done`, in the file's order. They end at `rows_max`, or at a KiB for each of those.
  std::vector<StagedRow> group_after(std::int64_t done, std::size_t rows_max);

 private:
  Store& store_;
  Scratch& scratch_;
  std::string collection_;
  std::int64_t rows_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace outboxd
