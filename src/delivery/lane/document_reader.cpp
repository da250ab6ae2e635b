#include "delivery/lane/document_reader.hpp"

#include <algorithm>

#include "store/tables/counters.hpp"
#include "store/tables/damage.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/mirrors.hpp"
#include "store/tables/records.hpp"

namespace outboxd {

Document document_of(const Destination& mirror, RecordKey key, std::optional<Record> record, Seq otherwise) {
  if (!record || !mirror.filter.takes_record(key.collection, record->data.view())) return {std::move(key), otherwise};
  return {std::move(key), record->seq, std::move(record->data), record->created_at, record->updated_at};
}

DocumentReader::DocumentReader(Database& database, const Destination& mirror)
    : database_(database),
      mirror_(mirror),
      overruled_through_(load_mirror_past(database, mirror.id).overruled_through) {
  if (mirror.traits().hears_of_erasures && database.integer("SELECT 1 FROM erased LIMIT 1"))
    lineage_ = read_property(database, "history");
}

std::optional<Document> DocumentReader::read(RecordKey key, Seq entry) {
  std::optional<Record> record;
  try {
    record = find_record(database_, key);
  } catch (const Problem& problem) {
    if (!problem.is(code::data_damaged)) throw;
    const auto damaged = find_record_to_replace(database_, key);
    if (!damaged || damaged->seq > overruled_through_) return std::nullopt;
  }
  Document document = document_of(mirror_, std::move(key), std::move(record), {});
  if (!document.data) document.seq = seq_of_removal(entry);
  if (!lineage_.empty()) document.erased_at = find_erasure(database_, lineage_, document.key.subject());
  document.overrules = overruled_through_;
  return document;
}

bool DocumentReader::may_be_superseded(const Document& document, Seq entry) {
  // Nothing would send a removal or an erasure again.
  if (!document.data || document.erased_at >= entry) return false;
  const Seq lost_until = end_of_lost_history(database_);
  return lost_until > std::max({entry, document.seq, overruled_through_}) &&
         lost_until > load_mirror_past(database_, mirror_.id).begun_at;
}

// What was owed before a restore must not remove a version that the box went on to write, and lost.
Seq DocumentReader::seq_of_removal(Seq entry) {
  if (!last_seq_) last_seq_ = Seq{read_counter(database_, "last_seq")};
  return is_jump_apart(entry, *last_seq_) ? find_next_jump(database_, entry).value_or(*last_seq_) : *last_seq_;
}

}  // namespace outboxd
