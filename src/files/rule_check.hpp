#pragma once

#include <memory>
#include <string>

#include "files/rows.hpp"

namespace outboxd {

class Catalog;
class Stage;
class Store;
struct CollectionRules;

/// Holds an import's rows to the collection's schema and unique rules before any is written, as if those before each
/// had been. The writes are checked again, since others may write meanwhile.
class RuleCheck {
 public:
  /// The references outlive it.
  RuleCheck(Store& store, const ImportOptions& options, Scratch& scratch, Stage& stage);

  /// Null if the collection has none.
  JsonView schema() const;

  /// For a row that is about to be staged. Throws `schema_violation` or `not_unique`.
  void admit(std::int64_t line, const std::string& id, JsonView record);

 private:
  Store& store_;
  const ImportOptions& options_;
  Scratch& scratch_;
  Stage& stage_;
  std::shared_ptr<const Catalog> catalog_;
  const CollectionRules& rules_;
};

}  // namespace outboxd
