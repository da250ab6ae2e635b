// The list of erasures under way.
#pragma once

#include "model/erasable.hpp"
#include "store/transaction.hpp"

namespace outboxd {

/// One is `undone` if a restore has brought back what it took. It has no notice until the next start begins it again.
enum class ErasureStage { withdrawing, wiping, undone };

/// In the commit that removes the record and appends the notice. Scheduled events with its subject go at once.
void begin_erasure(Transaction& transaction, const RecordKey& key, Seq notice);
void list_undone_erasure(Database& database, const std::string& subject);
std::int64_t count_erasures(Database& database);
/// Whether any erasure up to that notice is yet to be withdrawn.
bool is_withdrawing(Database& database, Seq notice);
/// Whether an erasure under way takes the event.
bool is_being_erased(Database& database, Seq event);
/// Those at this stage, oldest first up to a limit.
ErasedSubjects load_erasures(Database& database, ErasureStage stage);
/// Takes what `load_erasures` gave to the next stage, or off the list.
void finish_stage(Transaction& transaction, ErasureStage stage, const ErasedSubjects& subjects);

}  // namespace outboxd
