#include "collections/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "collections/schema/record_schema.hpp"
#include "json/fields.hpp"
#include "json/writer.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

constexpr Duration expire_after_max = 3650 * 24h;

std::vector<SortTerms> read_indexes(Fields& fields, std::string_view name) {
  constexpr std::string_view complaint = R"(must be a list of lists of fields, such as [["till","total"]])";
  const JsonView list = fields.any(name).value_or(JsonView::trusted("[]"));
  if (!list.is(JsonType::array)) throw fields.invalid(name, complaint);
  std::vector<SortTerms> indexes;
  for (const JsonView index : list.elements()) {
    if (!index.is(JsonType::array)) throw fields.invalid(name, complaint);
    if (indexes.size() == limits::collection_indexes_max) {
      throw fields.invalid(name, fmt::format("may hold at most {} lists", limits::collection_indexes_max));
    }
    const std::string place = fmt::format("{}.{}", name, indexes.size());
    SortTerms terms;
    for (const JsonView term : index.elements()) {
      if (!term.is(JsonType::string)) throw fields.invalid(name, complaint);
      terms.push_back(SortTerm::parse(term.string()));
      if (name == "unique" && terms.back().field.is_time()) throw fields.invalid(place, "must name fields of the data");
    }
    if (const auto flaw = flaw_in(terms, limits::query_fields_max)) throw fields.invalid(place, *flaw);
    if (std::ranges::count(indexes, terms) > 0) throw fields.invalid(place, "is there twice");
    indexes.push_back(std::move(terms));
  }
  return indexes;
}

void write_indexes(JsonWriter& out, const std::vector<SortTerms>& indexes) {
  out.begin_array();
  for (const SortTerms& terms : indexes) out.value(to_json(terms));
  out.end_array();
}

}  // namespace

CollectionSettings CollectionSettings::read(JsonView json, const CollectionSettings* earlier) {
  Fields fields(json);
  // What GET adds, so that its reply can be sent back.
  for (const char* shown : {"name", "records", "managed_by", "building", "next_id"}) fields.any(shown);
  CollectionSettings settings{read_indexes(fields, "indexes"), read_indexes(fields, "unique"),
                              fields.choice("ids", {"time", "sequence"}) == "sequence"};
  settings.expire_after = fields.duration("expire_after", 1ms, expire_after_max);
  settings.expire_events = fields.boolean("expire_events").value_or(false);
  if (settings.expire_events && !settings.expire_after) throw fields.invalid("expire_events", "needs expire_after");
  const auto schema = fields.any("schema");
  fields.refuse_unknown();
  if (!schema) return settings;
  settings.schema_json = JsonText(*schema);
  const bool is_known = earlier != nullptr && earlier->schema_json == settings.schema_json;
  settings.schema = is_known ? earlier->schema : std::make_shared<RecordSchema>(*schema);
  return settings;
}

JsonText CollectionSettings::to_json() const {
  JsonWriter out;
  write_indexes(out.begin_object().key("indexes"), indexes);
  write_indexes(out.key("unique"), unique);
  out.field("ids", has_sequence ? "sequence" : "time").field("schema", schema_json);
  if (expire_after) out.field("expire_after", format_duration(*expire_after));
  if (expire_events) out.field("expire_events", true);
  return out.end_object().take_json();
}

}  // namespace outboxd
