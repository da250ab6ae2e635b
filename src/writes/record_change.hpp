#pragma once

#include <optional>
#include <string_view>

#include "collections/catalog.hpp"

namespace outboxd {

/// Changes one record together with its event and its indexes. It judges nothing.
struct RecordChange {
  Transaction& transaction;
  const CollectionRules& rules;
  const RecordKey& key;
  /// What `find_record_to_replace` gave.
  const std::optional<Record>& stored;
  /// If not, the event of a put or a removal is for the mirrors alone.
  bool notifies = true;
  std::string_view traceparent;

  /// What the event will say that stores `record`, which must outlive it.
  Fact fact_of(const Record& record) const;
  /// Gives the record its seq.
  Event put(const Fact& fact, Record& record) const;
  /// The record must exist.
  Event remove() const;
  Event erase() const;
};

}  // namespace outboxd
