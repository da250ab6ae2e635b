#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "replica/content.hpp"

namespace outboxd {

class Unpacker;

/// The start of one order of an object. Its values come next.
struct Order {
  RowOrder kind;
  const TableAccess& access;
  /// Carries it out, and has a parameter for each value.
  const char* statement;
};

Order read_order(Unpacker& orders, const std::vector<TableAccess>& tables);

/// Makes a database of objects' contents, given in order from the start of a snapshot to a moment.
class DatabaseBuilder {
 public:
  /// `database` is empty, and is of no use unless `finish` returns.
  explicit DatabaseBuilder(Database& database) : database_(database) {}

  void apply(std::string_view content);
  struct Mending {
    /// A database of an earlier moment, from which to take the records that are listed as lost. Empty for none.
    std::string earlier;
    /// The time of the next moment after that one. A record that was lost later may have changed in between.
    WallTime lost_by;
    bool salvages = false;
  };

  /// Brings it to this version's format, makes what is not copied, and surveys it. Unless it salvages, throws
  /// `data_damaged` if it is not sound.
  void finish(const Mending& mending);

 private:
  void begin(std::int64_t format, std::int64_t page_size);
  void take_lost_records(const Mending& mending);
  void fill_indexes();
  /// Earlier objects may have brought the values of a record that later ones erase.
  void wipe_pages();

  Database& database_;
  std::int64_t format_ = 0;
  bool has_erasure_ = false;
  std::vector<TableAccess> tables_;
};

}  // namespace outboxd
