#include "backup/carry_over.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "backup/replaced_folder.hpp"
#include "base/text.hpp"
#include "collections/sequence.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/erasures.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/periods.hpp"

namespace outboxd {
namespace {

std::string past_in(const DataFolder& folder) { return folder.path + "/last-restore"; }

/// The subjects of which the database holds something that an erasure in `known` has taken since.
std::set<std::string> find_undone_erasures(Database& database, const ErasedDigests& own, const ErasedDigests& known) {
  // By digest. What was written after an erasure that the database went through is a new record, and stays.
  std::map<std::string, Seq> stays_from;
  for (const auto& [digest, notice] : known.all()) {
    if (!own.covers(digest, notice)) stays_from[digest] = is_in_history(database, notice) ? notice : seq_max;
  }
  std::set<std::string> subjects;
  if (stays_from.empty()) return subjects;
  const std::string lineage = read_property(database, "history");
  // Only a record's seq can tell, since the events before a notice stay in the outbox.
  Rows rows = database.query(R"(
    SELECT collection || '/' || id, seq FROM records
    UNION ALL SELECT subject, ?1 FROM outbox WHERE subject IS NOT NULL
    UNION ALL SELECT subject, ?1 FROM scheduled WHERE subject IS NOT NULL
    UNION ALL SELECT subject, seq FROM failed_messages WHERE subject IS NOT NULL
    UNION ALL SELECT receipt.value ->> 'subject', ?1
              FROM idempotency_keys, json_each(iif(json_valid(receipts), receipts, '[]')) receipt
              WHERE receipt.type = 'object')",
                             previous(seq_max));
  while (rows.next()) {
    const auto found = stays_from.find(erasure_digest(lineage, rows.text(0)));
    if (found != stays_from.end() && Seq{rows.integer(1)} < found->second) subjects.insert(rows.string(0));
  }
  return subjects;
}

void describe_sequences(const Sequences& before, const Sequences& after, bool is_exact,
                        std::vector<std::string>& remarks) {
  if (!is_exact) remarks.emplace_back("It is not known which ids were given since, so sequences skip ahead.");
  for (const auto& [collection, next] : after.next) {
    if (next == before.of(collection)) continue;
    remarks.push_back(collection == Sequences::others
                          ? fmt::format("A sequence that has given no id yet starts at {}.", sequence_id(next))
                          : fmt::format("The sequence of {} goes on at {}.", printable(collection), sequence_id(next)));
  }
}

void set_last_id(Database& database, std::string_view table, std::int64_t id) {
  database.run("DELETE FROM sqlite_sequence WHERE name = ?", table);
  database.run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, id);
}

}  // namespace

std::vector<std::string> carry_over(Database& restored, const ReplacedFolder& replaced, const Past& replica,
                                    const CarryRules& rules) {
  const Past own = Past::of(restored);
  const Past& folder = replaced.past();
  Past last_restore = Past::load(past_in(rules.folder));
  const bool is_same_lineage = replaced.lineage() == read_property(restored, "history");
  // The folder holds the box's last word, unless something else knows of a later one.
  const bool is_exact = replaced.has_every_write() && is_same_lineage &&
                        read_property(*replaced.database(), "rehearsal").empty() &&
                        folder.sequences.covers(own.sequences) &&
                        folder.last_seq >= std::max({own.last_seq, replica.last_seq, last_restore.last_seq});
  // An operator may have set a sequence back since.
  if (is_exact) last_restore.sequences = {};
  // The box has learned that time, and may have found it wrong since.
  if (replaced.database() != nullptr && folder.last_seq >= last_restore.last_seq) last_restore.last_time = {};

  Past known = own;
  for (const Past* other : {&folder, &replica, &std::as_const(last_restore)}) known.add(*other);
  if (!is_exact) known.last_dead_letter = past_unknown_ids(known.last_dead_letter);
  if (!is_exact && !rules.keeps_sequences) known.sequences.skip_unknown_ids();
  const Seq last_seq{read_counter(restored, "last_seq")};
  known.last_seq = std::min(seq_after_jump(std::max(known.last_seq, last_seq), rules.now, rules.nonce), seq_max);
  const auto undone = find_undone_erasures(restored, own.erased, known.erased);

  restored.run("BEGIN");
  for (const std::string& subject : undone) list_undone_erasure(restored, subject);
  known.erased.save(restored);
  // The folder's backups may hold what was erased since, although this database never did.
  if (known.erased.all() != own.erased.all()) add_to_counter(restored, "erasures_ended", 1);
  restored.run("DELETE FROM properties WHERE name = 'rehearsal'");
  if (rules.is_rehearsal) write_property(restored, "rehearsal", "yes");
  note_jump(restored, last_seq, known.last_seq);
  note_lost_history(restored);
  write_counter(restored, "last_seq", number(known.last_seq));
  set_last_id(restored, "dead_letters", known.last_dead_letter);
  // So that a discard by an id from before the restore takes no other message.
  set_last_id(restored, "failed_messages", number(known.last_seq));
  if (!rules.keeps_sequences) known.sequences.save(restored);
  const bool is_calendar_behind = known.last_time > rules.now + Timeline::grace;
  if (is_calendar_behind) {
    // Under a calendar that is behind, tokens that have ended since the backup would work again.
    SavedClock clock = load_clock(restored);
    clock.learn_of(known.last_time);
    save_periods(restored, clock.periods);
  }
  restored.run("COMMIT");
  known.save(past_in(rules.folder));

  std::vector<std::string> remarks;
  if (!rules.keeps_sequences) describe_sequences(own.sequences, known.sequences, is_exact, remarks);
  if (is_calendar_behind) {
    remarks.push_back(fmt::format("The calendar is behind the box's last time, {}, so it is not believed at first.",
                                  format_time(known.last_time)));
  }
  if (!undone.empty()) {
    remarks.push_back(fmt::format("{} erased since, and will be again as the server starts.",
                                  counted(std::ssize(undone), "record was", "records were")));
  }
  if (!replaced.lineage().empty() && !is_same_lineage) {
    remarks.emplace_back("The folder held another box's data, so its erasures do not apply.");
  }
  if (!folder.is_whole || !last_restore.is_whole) {
    remarks.emplace_back("Not all of the folder could be read, so records that were erased since may be back.");
  }
  if (!replica.is_whole) {
    remarks.emplace_back("Not all of the replica could be read, so records that were erased since may be back.");
  }
  return remarks;
}

}  // namespace outboxd
