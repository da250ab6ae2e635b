#include "files/import_report.hpp"

#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t line_bytes_shown = 200;
constexpr std::size_t listed_max = limits::import_errors_max;

void write_unless_empty(JsonWriter& out, std::string_view name, const auto& by_field) {
  if (by_field.empty()) return;
  out.key(name).begin_object();
  for (const auto& [field, value] : by_field) out.field(field, value);
  out.end_object();
}

}  // namespace

void ImportReport::add_fault(const LineFault& fault) {
  if (faults.size() < listed_max) faults.push_back(fault);
  ++bad_rows;
}

void ImportReport::add_passed_over(std::int64_t line, std::string_view text) {
  if (passed_over.size() < listed_max) passed_over.emplace_back(line, clip(text, line_bytes_shown));
}

void ImportReport::add_conflict(const std::string& id, std::int64_t line, std::string_view reason) {
  if (conflicts.size() < listed_max) conflicts.push_back({id, line, reason});
  ++conflicted;
}

void ImportReport::add_lost_field(const std::string& name) {
  const std::string shown(clip(name, line_bytes_shown));
  if (lost_fields.size() < listed_max || lost_fields.contains(shown)) ++lost_fields[shown];
}

void ImportReport::write(JsonWriter& out) const {
  out.field("written", created + updated).field("created", created).field("updated", updated);
  out.field("deleted", deleted).field("unchanged", unchanged).field("skipped", bad_rows);
  write_lines(out);
  write_unless_empty(out, "removed_fields", lost_fields);
  write_unless_empty(out, "suggested_types", suggested_types);
  if (conflicted == 0) return;
  out.field("conflicted", conflicted).key("conflicts").begin_array();
  for (const auto& [id, line, reason] : conflicts) {
    out.begin_object().field("id", id);
    if (line > 0) out.field("line", line);
    out.field("reason", reason).end_object();
  }
  out.end_array();
}

void ImportReport::write_lines(JsonWriter& out) const {
  out.key("errors").begin_array();
  for (const LineFault& fault : faults) {
    out.begin_object().field("line", fault.line).field("detail", fault.what());
    if (!fault.hint.empty()) out.field("hint", fault.hint);
    out.end_object();
  }
  out.end_array();
  if (passed_over.empty()) return;
  out.key("passed_over").begin_array();
  for (const auto& [line, text] : passed_over) out.begin_object().field("line", line).field("text", text).end_object();
  out.end_array();
}

}  // namespace outboxd
