// A *copy* is a record that another box owns. It has its owner's times, and only its owner changes it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "collections/catalog.hpp"

namespace outboxd {

/// A record as another box has it.
struct Copy {
  RecordKey key;
  Seq version{};
  WallTime created_at;
  WallTime updated_at;
  /// Empty where the record is gone.
  std::optional<JsonView> data;
  /// With no data: it begins an erasure, which `Eraser` ends.
  bool erases = false;
  /// If not, its event is for the mirrors alone.
  bool notifies = true;
};

struct CopyRules {
  /// What `@source` gives. With none, the records become this box's own.
  std::string source;
  bool checks_schema = true;
};

/// Stores copies in one transaction. No `unique` rule judges them: their owner has, and their changes arrive merged.
class CopyWriter {
 public:
  CopyWriter(Transaction& transaction, CopyRules rules);

  /// Whatever the version that is stored. Gives the seq of its event, or nothing where the box has it so already.
  /// Throws a `Problem` for a record that cannot be stored, before it changes anything.
  std::optional<Seq> store(const Copy& copy);
  /// `stored` is what `find_record_to_replace` gave.
  std::optional<Seq> store(const Copy& copy, const std::optional<Record>& stored);

 private:
  std::optional<Seq> put(const Copy& copy, JsonView data, const std::optional<Record>& stored);

  Transaction& transaction_;
  CopyRules rules_;
  std::shared_ptr<const Catalog> catalog_;
  /// The collection whose arrival was noted last.
  std::string noted_;
};

}  // namespace outboxd
