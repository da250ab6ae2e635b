#include "files/import.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/text.hpp"
#include "files/decoder.hpp"
#include "files/ids.hpp"
#include "files/schema_types.hpp"
#include "store/store.hpp"
#include "writes/writes.hpp"

namespace outboxd {
namespace {

/// A group is one turn of the writer, so its size bounds how long an import keeps another write waiting. It grows only
/// while nobody else has written, as large groups share their syncs and pages.
constexpr std::int64_t group_rows_least = 128;
constexpr std::int64_t group_rows_most = 2000;
constexpr Duration pause_max = 50ms;
constexpr std::size_t records_shown = 10;
constexpr std::size_t line_bytes_shown = 200;

std::unique_ptr<RowReader> make_reader(const ImportOptions& options, Scratch& scratch, RowSink& sink) {
  if (options.format == ImportFormat::csv) return make_csv_reader(options, scratch, sink);
  if (options.format == ImportFormat::array) return make_array_reader(options, scratch, sink);
  return make_ndjson_reader(options, scratch, sink);
}

}  // namespace

Import::Import(Store& store, ImportOptions options)
    : store_(store),
      options_(std::move(options)),
      scratch_(store),
      stage_(store, scratch_, options_.collection),
      rules_(store, options_, scratch_, stage_),
      rows_that_fit_(group_rows_most) {
  // A dry run compares its rows with the stored records and leaves no trace, so it would test any guess at them.
  if (options_.is_dry_run) options_.rights.demand(Right::read, options_.collection);
  options_.declared_types = types_in_schema(rules_.schema());
}

bool Import::check(Request& request) {
  const auto reader = make_reader(options_, scratch_, *this);
  Decoder decoder(options_.charset, *reader);
  try {
    request.stream_body(limits::import_bytes_max, code::import_too_large, "An import",
                        [&](std::string_view bytes) { decoder.feed(bytes); });
    decoder.finish();
  } catch (const LineFault& fault) {
    if (faults_.size() == limits::import_errors_max) faults_.pop_back();
    faults_.push_back(fault);
    ++bad_rows_;
    return false;
  }
  read_to_end_ = true;
  if (bad_rows_ > 0 && !options_.skips_bad_rows) return false;
  stage_.check_room();
  last_seq_ = store_.writer().last_seq();
  return true;
}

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
  try {
    rules_.admit(row.line, id, row.record);
  } catch (const Problem& problem) {
    if (problem.code.status >= 500) throw;
    refuse({row.line, problem});
    return;
  }
  if (const auto first = stage_.add(row.line, id, row.record)) {
    refuse({row.line, fmt::format("The id {} is repeated from line {}", quote(id), *first),
            std::string("Keep one row for each id. ") + ids_hint});
  }
}

void Import::pass_over(std::int64_t line, std::string_view text) {
  if (passed_over_.size() < limits::import_errors_max) passed_over_.emplace_back(line, clip(text, line_bytes_shown));
}

void Import::refuse(const LineFault& fault) {
  if (!options_.skips_bad_rows && faults_.size() + 1 == limits::import_errors_max) throw LineFault(fault);
  if (faults_.size() < limits::import_errors_max) faults_.push_back(fault);
  ++bad_rows_;
}

Reply Import::refusal() const {
  // Where bad rows are skipped, only the last fault stands in the way.
  const LineFault& cause = options_.skips_bad_rows ? faults_.back() : faults_.front();
  std::string detail = fmt::format("Nothing was imported: line {}: {}", cause.line, cause.what());
  if (bad_rows_ > 1 && !options_.skips_bad_rows) {
    detail += fmt::format(". {}{} rows are bad", read_to_end_ ? "" : "At least ", bad_rows_);
  }
  std::string hint = cause.hint;
  if (read_to_end_) hint.append(hint.empty() ? "" : " ").append("With on_error=skip, bad rows are left out.");

  Problem problem(cause.code, detail, hint);
  problem.field = cause.field;
  Reply reply = Reply::of_problem(problem);
  JsonWriter out;
  write_lines(out.begin_object().members_of(JsonView::trusted(reply.body)));
  reply.body = out.end_object().take();
  return reply;
}

void Import::write_group() {
  const std::int64_t size = has_company_ ? group_rows_least : std::clamp(done() / 8, group_rows_least, group_rows_most);
  const std::vector<StagedRow> rows =
      stage_.group_after(done(), std::min(static_cast<std::size_t>(size), rows_that_fit_));
  WriteRequest request{.yields = has_company_, .notifies = options_.notifies, .rights = &options_.rights};
  for (const StagedRow& row : rows) {
    request.ops.push_back({.key = {options_.collection, row.id}, .data = row.record.view()});
  }

  const auto start = std::chrono::steady_clock::now();
  std::vector<Receipt> receipts;
  try {
    receipts = write(store_.writer(), request);
  } catch (const Problem& problem) {
    if (!problem.is(code::transaction_too_large) || rows.size() == 1) throw;
    // Small rows may replace large records. The next call takes fewer.
    rows_that_fit_ = rows.size() / 2;
    return;
  }
  rows_that_fit_ += 1 + rows_that_fit_ / 8;
  rows_that_fit_ = std::min(rows_that_fit_, static_cast<std::size_t>(group_rows_most));
  const auto took = std::chrono::steady_clock::now() - start;
  const auto changed = std::ranges::count_if(receipts, [](const Receipt& each) { return each.event_id.has_value(); });
  written_ += changed;
  unchanged_ += std::ssize(rows) - changed;

  // While others write too, they get the writer to themselves for as long as we had it.
  const Seq before = std::exchange(last_seq_, store_.writer().last_seq());
  if (number(last_seq_) - number(before) > changed) {
    has_company_ = true;
    std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(took, pause_max));
  }
}

JsonText Import::result() const {
  JsonWriter out;
  write_lines(out.begin_object().field("written", written_).field("unchanged", unchanged_).field("skipped", bad_rows_));
  return out.end_object().take_json();
}

JsonText Import::rehearse() {
  written_ = stage_.changes().rows;
  unchanged_ = total() - written_;
  JsonWriter out;
  out.begin_object().members_of(result().view()).field("dry_run", true).key("records").begin_array();
  std::vector<StagedRow> first = stage_.group_after(0, group_rows_least);
  first.resize(std::min(first.size(), records_shown));
  for (const StagedRow& row : first) out.begin_object().field("id", row.id).field("data", row.record).end_object();
  return out.end_array().end_object().take_json();
}

void Import::write_lines(JsonWriter& out) const {
  out.key("errors").begin_array();
  for (const LineFault& fault : faults_) {
    out.begin_object().field("line", fault.line).field("detail", fault.what());
    if (!fault.hint.empty()) out.field("hint", fault.hint);
    out.end_object();
  }
  out.end_array();
  if (passed_over_.empty()) return;
  out.key("passed_over").begin_array();
  for (const auto& [line, text] : passed_over_) out.begin_object().field("line", line).field("text", text).end_object();
  out.end_array();
}

}  // namespace outboxd
