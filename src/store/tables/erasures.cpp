#include "store/tables/erasures.hpp"

#include <algorithm>
#include <limits>

#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr int subjects_max = 10'000;

}  // namespace

void begin_erasure(Transaction& transaction, const RecordKey& key, Seq notice) {
  const std::string subject = key.subject();
  transaction.database().run("INSERT INTO erasures VALUES (?, ?, ?)", notice, subject, ErasureStage::withdrawing);
  transaction.database().run("DELETE FROM scheduled WHERE subject = ?", subject);
  transaction.database().run("DELETE FROM failed_messages WHERE subject = ?", subject);
}

void list_undone_erasure(Database& database, const std::string& subject) {
  database.run("INSERT INTO erasures SELECT min(0, coalesce(min(seq), 0)) - 1, ?, ? FROM erasures", subject,
               ErasureStage::undone);
}

std::int64_t count_erasures(Database& database) { return database.integer("SELECT count(*) FROM erasures").value(); }

bool is_withdrawing(Database& database, Seq notice) {
  return database.integer("SELECT 1 FROM erasures WHERE seq <= ? AND stage = ?", notice, ErasureStage::withdrawing)
      .has_value();
}

bool is_being_erased(Database& database, Seq event) {
  return database
      .integer("SELECT 1 FROM erasures WHERE seq > ?1 AND subject = (SELECT subject FROM outbox WHERE seq = ?1)", event)
      .has_value();
}

ErasedSubjects load_erasures(Database& database, ErasureStage stage) {
  ErasedSubjects subjects;
  Rows rows =
      database.query("SELECT subject, seq FROM erasures WHERE stage = ? ORDER BY seq LIMIT ?", stage, subjects_max);
  while (rows.next()) subjects[rows.string(0)] = Seq{rows.integer(1)};
  return subjects;
}

void finish_stage(Transaction& transaction, ErasureStage stage, const ErasedSubjects& subjects) {
  Seq last{std::numeric_limits<std::int64_t>::min()};
  for (const auto& [subject, notice] : subjects) last = std::max(last, notice);
  if (stage == ErasureStage::withdrawing) {
    transaction.database().run("UPDATE erasures SET stage = ? WHERE seq <= ? AND stage = ?", ErasureStage::wiping, last,
                               stage);
  } else {
    transaction.database().run("DELETE FROM erasures WHERE seq <= ? AND stage = ?", last, stage);
    write_counter(transaction.database(), "erasures_ended", read_counter(transaction.database(), "erasures_ended") + 1);
  }
}

}  // namespace outboxd
