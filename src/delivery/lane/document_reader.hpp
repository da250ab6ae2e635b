#pragma once

#include <optional>
#include <string>

#include "model/destination.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// What the mirror should hold for the record. A removal has `otherwise` for its seq.
Document document_of(const Destination& mirror, RecordKey key, std::optional<Record> record, Seq otherwise);

/// Reads the documents of a mirror that may hold the only copy of a record, from one snapshot, which outlives it.
class DocumentReader {
 public:
  DocumentReader(Database& database, const Destination& mirror);

  /// For the delivery that is owed since that entry. Empty if the record is damaged: the mirror keeps what it has, and
  /// the reconcile that follows the repair sends what is due.
  std::optional<Document> read(RecordKey key, Seq entry);
  /// Whether the document was owed before the box lost history, so that the mirror may have been sent a newer version
  /// since, which no operator has given up.
  bool may_be_superseded(const Document& document, Seq entry);

 private:
  Seq seq_of_removal(Seq entry);

  Database& database_;
  const Destination& mirror_;
  Seq overruled_through_;
  /// Empty unless there are erasures to tell of.
  std::string lineage_;
  std::optional<Seq> last_seq_;
};

}  // namespace outboxd
