#pragma once

#include <memory>
#include <string>

#include "json/view.hpp"

namespace outboxd {

class Catalog;
class Rights;
class Scratch;
class Stage;
class Store;
struct CollectionRules;

/// Holds a long job's records to the collection's schema and unique rules before any is written, as if those before
/// each had been. The writes are checked again, since others may write meanwhile.
class RuleCheck {
 public:
  /// The references outlive it. With `removes_others`, the stored records that no row names are deleted first.
  RuleCheck(Store& store, const std::string& collection, const Rights& rights, Scratch& scratch, Stage& stage,
            bool removes_others = false);

  const CollectionRules& rules() const { return rules_; }

  /// Throws `schema_violation`.
  void check_schema(JsonView record) const;
  /// For a row that is about to be staged. Throws `not_unique`.
  void take_keys(std::int64_t line, const std::string& id, JsonView record);
  /// For a stored record that is not deleted after all. Throws a `LineFault` if a row has taken one of its values.
  void check_can_stay(const std::string& id);

 private:
  Store& store_;
  const Rights& rights_;
  Scratch& scratch_;
  Stage& stage_;
  bool removes_others_;
  std::shared_ptr<const Catalog> catalog_;
  const CollectionRules& rules_;
};

}  // namespace outboxd
