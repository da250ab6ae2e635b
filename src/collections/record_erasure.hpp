#pragma once

#include <optional>

#include "collections/catalog.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// An erasure's first commit: removes the record if there is one, lists the erasure, and returns its notice.
Event erase_record(Transaction& transaction, const CollectionRules& rules, const RecordKey& key,
                   const std::optional<Record>& stored, std::string_view traceparent = {});

}  // namespace outboxd
