#include "files/import.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "collections/catalog.hpp"
#include "collections/queries/record_stream.hpp"
#include "collections/sequence.hpp"
#include "files/csv/formulas.hpp"
#include "files/decoder.hpp"
#include "files/ids.hpp"
#include "files/row_relay.hpp"
#include "files/schema_types.hpp"
#include "model/at_most.hpp"
#include "model/copy_id.hpp"
#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t records_shown = 10;
/// Up to here, scattered ids cost too little to give up the file's order for.
constexpr std::int64_t unsorted_rows_max = 10'000;

std::unique_ptr<RowReader> make_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink) {
  if (options.format == ImportFormat::csv) return make_csv_reader(options, scratch, sink);
  if (options.format == ImportFormat::array) return make_array_reader(options, scratch, sink);
  return make_ndjson_reader(options, scratch, sink);
}

StoredFields first_fields(Store& store, const std::string& collection) {
  constexpr std::size_t sample_bytes = 64 * kib;
  StoredFields fields;
  std::size_t bytes = 0;
  scan_records(*store.readers().for_api(), {collection}, [&](const Record& record) {
    fields.add(record.data.view());
    return (bytes += record.id.size() + record.data.text().size()) < sample_bytes;
  });
  return fields;
}

/// With what is known of the collection's fields.
ImportOptions completed(ImportOptions options, Store& store, const CollectionRules& rules) {
  // An id that is made from its row must not depend on what is stored.
  if (options.format == ImportFormat::csv && options.merges && !options.id_fields.empty()) {
    options.stored_fields = first_fields(store, options.collection);
  }
  options.declared_types = types_in_schema(rules.settings.schema_json.view());
  return options;
}

std::string_view reason_to_pass_over(const StagedRow& row) {
  if (!row.has_record) return "missing";
  return row.seq == Seq{} ? "taken" : "changed";
}

}  // namespace

Import::Import(Store& store, ImportOptions options)
    : LongJob(store, "import", options.collection, options.rights, options.notifies),
      began_at_(store.writer().last_seq()),
      rules_(store, collection_, rights_, scratch_, stage_, options.syncs),
      options_(completed(std::move(options), store, rules_.rules())),
      merge_(options_),
      hints_(options_) {
  if (options_.syncs) rights_.demand(Right::remove, collection_);
  // These compare their rows with the stored records and may leave no trace, so they would test any guess at them.
  if (options_.is_dry_run || options_.syncs || options_.checks_seqs) rights_.demand(Right::read, collection_);
  if (const auto refusal = store.disk().make_room()) throw Problem(*refusal);
  stage_.index_ids();
}

void Import::read(const Source& source) {
  RowRelay relay(*this);
  // The stage's is in use on the relay's thread.
  Scratch for_reader(store_);
  const auto reader = make_reader(options_, for_reader, relay);
  Decoder decoder(options_.charset, *reader);
  try {
    source([&](std::string_view bytes) { decoder.feed(bytes); });
    decoder.finish();
  } catch (const LineFault&) {
    // The rows before it may have faults of their own.
    relay.flush();
    throw;
  }
  relay.flush();
}

bool Import::check(const Source& source) {
  try {
    read(source);
  } catch (const LineFault& fault) {
    if (report_.faults.size() == limits::import_errors_max) report_.faults.pop_back();
    report_.add_fault(fault);
    return false;
  }
  read_to_end_ = true;
  if (report_.bad_rows > 0 && !options_.skips_bad_rows) return false;
  report_.suggested_types = hints_.found();
  // In the order of ids, a commit changes a few pages of the records' index, and not one for each row. But under a
  // unique rule, a row may need a value that an earlier one gives up.
  if (total() > unsorted_rows_max && stage_.is_scattered() && !options_.keeps_order && !rules_.rules().has_unique()) {
    set_order(Stage::Order::by_id);
  }
  try {
    if (options_.syncs) stage_removals();
  } catch (const LineFault& fault) {
    report_.add_fault(fault);
    return false;
  }
  check_room(bytes_);
  if (may_meet_copies_ && !options_.is_dry_run) check_owners();
  return true;
}

void Import::name_columns(const TableColumns& columns) { merge_.name_columns(columns); }

void Import::accept(ImportRow row) {
  const std::string id =
      options_.id_fields.empty() ? stage_.id_apart(id_from_content(row.record)) : joined_id(row.id_parts);
  try {
    check_record_id(id);
    check_record_data(row.record);
  } catch (const Problem& problem) {
    refuse({row.line, id.empty() ? "The row's id is empty" : problem.what(), problem.hint});
    return;
  }
  std::optional<JsonText> outcome;
  try {
    outcome = check_rules(row, id);
  } catch (const Problem& problem) {
    if (problem.code.status >= 500) throw;
    refuse({row.line, problem});
    return;
  }
  if (const auto first = stage_.add(row.line, id, row.record, row.seq)) {
    refuse({row.line, fmt::format("The id {} is repeated from line {}", quote(id), *first),
            std::string("Keep one row for each id. ") + ids_hint});
    return;
  }
  const std::int64_t bytes = 2 * std::ssize(id) + std::ssize(row.record.text());
  bytes_ += bytes;
  may_meet_copies_ |= id.find(owner_mark) != std::string::npos;
  scratch_.count(row.line, bytes);
  hints_.add(row.record);
  if (rules_.rules().settings.has_sequence) highest_number_ = std::max(highest_number_, number_of_id(id).value_or(0));
  // One that was never given says nothing of when the export was made.
  if (row.seq && *row.seq <= began_at_) highest_seq_ = std::max(highest_seq_, *row.seq);
  if (outcome && options_.is_dry_run && first_records_.size() < records_shown)
    first_records_.emplace_back(id, *outcome);
}

std::optional<JsonText> Import::check_rules(const ImportRow& row, const std::string& id) {
  const bool is_shown = options_.is_dry_run && first_records_.size() < records_shown;
  if (!is_shown && !rules_.rules().settings.schema && !rules_.rules().has_unique() && !merge_.is_doubtful(row.record)) {
    return std::nullopt;
  }
  std::optional<Record> stored;
  if (options_.merges || row.seq) stored = find_record_to_replace(*store_.readers().for_api(), {collection_, id});
  StagedRow staged{id, JsonText(row.record), row.line, row.seq};
  auto outcome = judge(staged, stored);
  if (outcome) rules_.check_schema(outcome->view());
  if (outcome || stored) rules_.take_keys(row.line, id, outcome ? outcome->view() : stored.value().data.view());
  return outcome;
}

void Import::refuse(const LineFault& fault) {
  if (!options_.skips_bad_rows && report_.faults.size() + 1 == limits::import_errors_max) throw LineFault(fault);
  report_.add_fault(fault);
}

void Import::stage_removals() {
  // A file with no rows is more likely a failed download than the end of the collection.
  const auto at_most = total() == 0 && !options_.is_dry_run ? options_.at_most.value_or(0) : options_.at_most;
  std::int64_t removals = 0;
  stream_records(store_, {collection_}, [&](const std::vector<Record>& batch) {
    for (const Record& record : batch) {
      if (stage_.line_of(record.id)) continue;
      check_is_left_out(record);
      // What is later than the upload's start, or than all of an export, may not have been there to be left out.
      if (record.seq > began_at_ || (options_.checks_seqs && record.seq > highest_seq_)) {
        rules_.check_can_stay(record.id);
        report_.add_conflict(record.id, 0, record.seq > began_at_ ? "changed" : "newer");
        continue;
      }
      stage_.add(0, record.id, JsonView::trusted("null"), record.seq);
      may_meet_copies_ |= record.origin.has_value();
      ++removals;
    }
  });
  if (at_most && removals > *at_most) throw TooManyRecords(removals, "deleted", options_.at_most);
}

void Import::check_is_left_out(const Record& record) {
  if (const auto line = options_.checks_seqs ? stage_.line_of(record.seq) : std::nullopt) {
    throw LineFault(*line, fmt::format("The row has the seq of the record {}, but another id", quote(record.id)),
                    "Put the record's id back, or export with @id among the fields. If the row is to be a new record, "
                    "empty its seq.");
  }
  if (options_.format != ImportFormat::csv || options_.removes_guards()) return;
  const std::string guarded = escape_formula(record.id);
  if (const auto line = guarded == record.id ? std::nullopt : stage_.line_of(guarded)) {
    throw LineFault(
        *line,
        fmt::format("The row's id is {} as an export writes it, and that record would be deleted", quote(record.id)),
        "Read an export with unescape=true.");
  }
}

Reply Import::refusal() const {
  // Where bad rows are skipped, only the last fault stands in the way.
  const LineFault& cause = options_.skips_bad_rows ? report_.faults.back() : report_.faults.front();
  std::string detail = fmt::format("Nothing was imported: line {}: {}", cause.line, cause.what());
  if (report_.bad_rows > 1 && !options_.skips_bad_rows) {
    detail += fmt::format(". {}{} rows are bad", read_to_end_ ? "" : "At least ", report_.bad_rows);
  }
  std::string hint = cause.hint;
  if (read_to_end_ && !options_.syncs)
    hint.append(hint.empty() ? "" : " ").append("With on_error=skip, bad rows are left out.");

  Problem problem(cause.code, detail, hint);
  problem.field = cause.field;
  Reply reply = Reply::of_problem(problem);
  JsonWriter out;
  report_.write_lines(out.begin_object().members_of(JsonView::trusted(reply.body)));
  reply.body = out.end_object().take();
  return reply;
}

std::optional<JsonText> Import::judge(StagedRow& row, const std::optional<Record>& stored) const {
  const bool is_stale = row.seq && row.seq != (stored ? stored->seq : Seq{});
  row.has_record = stored.has_value();
  if (row.removes()) return stored && !is_stale ? std::optional(JsonText()) : std::nullopt;
  if (!stored && is_stale) return std::nullopt;
  if (!stored) return options_.merges ? merge_.applied_to(std::nullopt, row.id, row.data.view()) : row.data;
  if (options_.merges && is_damaged(*stored)) {
    Problem problem = damaged_record_problem({collection_, row.id});
    problem.hint = "Its other fields cannot be kept. Delete it, or import with mode=replace.";
    throw Problem(problem);
  }
  JsonText data = options_.merges ? merge_.applied_to(stored->data.view(), row.id, row.data.view()) : row.data;
  // One that holds the row already may have been written by this very import, before it was interrupted.
  if (is_stale && data != stored->data) return std::nullopt;
  if (rights_.allows(Right::read, collection_)) row.lost_fields = merge_.fields_lost(stored->data.view(), data.view());
  return data;
}

void Import::count(const StagedRow& row, Effect effect) {
  switch (effect) {
    case Effect::passed_over: report_.add_conflict(row.id, row.line, reason_to_pass_over(row)); break;
    case Effect::unchanged: ++report_.unchanged; break;
    case Effect::created: ++report_.created; break;
    case Effect::deleted: ++report_.deleted; break;
    case Effect::updated:
      ++report_.updated;
      for (const std::string& name : row.lost_fields) report_.add_lost_field(name);
      break;
  }
}

/// First, so that the sequence gives nobody a number that a later row is to have.
void Import::prepare() {
  if (highest_number_ == 0) return;
  store_.writer().write([&](Transaction& transaction) { pass_in_sequence(transaction, collection_, highest_number_); });
}

JsonText Import::result() const {
  JsonWriter out;
  report_.write(out.begin_object());
  if (options_.is_dry_run) {
    out.field("dry_run", true).key("records").begin_array();
    for (const auto& [id, data] : first_records_) out.begin_object().field("id", id).field("data", data).end_object();
    out.end_array();
  }
  return out.end_object().take_json();
}

}  // namespace outboxd
