#include "sinks/outboxd/wire.hpp"

#include "base/zstd.hpp"

namespace outboxd::up {
namespace {

constexpr std::size_t mark_bytes_max = 64;
/// The body, its list of records, and a row.
constexpr int levels_around_data = 3;
/// The end of the year 9999.
constexpr std::int64_t millis_max = 253'402'300'799'999;

std::string read_mark(Fields& fields, std::string_view name) {
  std::string mark = fields.required_string(name);
  if (mark.size() > mark_bytes_max) throw fields.invalid(name, "is too long");
  return mark;
}

std::int64_t read_number(Fields& fields, std::string_view name) {
  return fields.integer(name, 0, number(seq_max)).value_or(0);
}

Problem ill_formed_row() {
  return {code::invalid_field, "A record must be [collection, id, seq, created_at, updated_at, erased_at, data]"};
}

std::int64_t number_in(JsonView cell, std::int64_t least, std::int64_t most) {
  const auto value = cell.integer();
  if (!value || *value < least || *value > most) throw ill_formed_row();
  return *value;
}

Seq seq_in(JsonView cell) { return Seq{number_in(cell, 0, number(seq_max))}; }

WallTime time_in(JsonView cell) { return WallTime(Duration(number_in(cell, -millis_max, millis_max))); }

}  // namespace

Caller Caller::read(Fields fields) {
  Caller caller{.lineage = read_mark(fields, "lineage"),
                .place = read_mark(fields, "place"),
                .run = read_mark(fields, "run"),
                .number = read_number(fields, "number"),
                .began = Seq{read_number(fields, "began")},
                .jumped = Seq{read_number(fields, "jumped")}};
  for (const auto& [run, ended] : fields.object("earlier").value_or(JsonView::trusted("{}")).members()) {
    if (!ended.integer() || run.text().size() > mark_bytes_max || caller.earlier.size() == earlier_runs_max) {
      throw fields.invalid("earlier", "must give the seq for each of a few runs");
    }
    caller.earlier.emplace_back(run.string(), Seq{ended.integer().value_or(0)});
  }
  return caller;
}

JsonText Caller::to_json() const {
  JsonWriter out;
  out.begin_object().field("lineage", lineage).field("place", place).field("run", run).field("number", number);
  out.field("began", began).field("jumped", jumped).key("earlier").begin_object();
  for (const auto& [mark, ended] : earlier) out.field(mark, ended);
  return out.end_object().end_object().take_json();
}

Standing Standing::read(Fields fields) { return {fields.string("mark").value_or(""), read_number(fields, "batches")}; }

JsonText Standing::to_json() const {
  return JsonWriter().begin_object().field("mark", mark).field("batches", batches).end_object().take_json();
}

void write_document(JsonWriter& out, const Document& document) {
  out.begin_array().value(document.key.collection).value(document.key.id).value(document.seq);
  out.value(millis(document.created_at)).value(millis(document.updated_at));
  out.value(document.erased_at).value(document.data).end_array();
}

Document read_document(JsonView row) {
  const auto cells = row.elements();
  if (cells.size() < 7 || !cells[0].is(JsonType::string) || !cells[1].is(JsonType::string)) throw ill_formed_row();
  Document document{.key = {cells[0].string(), cells[1].string()},
                    .seq = seq_in(cells[2]),
                    .created_at = time_in(cells[3]),
                    .updated_at = time_in(cells[4])};
  if (!cells[5].is(JsonType::null)) document.erased_at = seq_in(cells[5]);
  if (!cells[6].is(JsonType::null)) document.data.emplace(cells[6]);
  return document;
}

std::string pack(std::string body) {
  if (body.size() < packed_from_bytes) return body;
  return zstd_pack(body);
}

JsonText unpack(std::string body, std::size_t bytes_max) {
  const auto text = zstd_unpack_if_packed(std::move(body), bytes_max);
  if (!text) throw Problem(code::bad_request, "The body is damaged, or unpacks to over " + format_size(bytes_max));
  return JsonText::parse(*text, JsonText::depth_max + levels_around_data);
}

}  // namespace outboxd::up
