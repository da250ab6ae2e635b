#include "store/migrations/destination_forms.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/query/where.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

constexpr std::string_view format_property = "destinations_format";

/// Unlike a merge patch, this keeps the nulls in `value`.
template <typename Value>
JsonText with_member(JsonView object, std::string_view name, const Value& value) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [key, before] : object.members()) {
    key.string() == name ? out.key(key).value(value) : out.key(key).value(before);
  }
  return out.end_object().take_json();
}

/// Such a member of `where` was taken as a path of plain names, whatever they were.
bool was_ill_written(const std::string& name, JsonView wanted) try {
  Where::of_events(json_object(name, wanted).view());
  return name.starts_with('.');
} catch (const Problem&) {
  return true;
}

/// `holder` is a destination's settings, or a filter.
JsonText with_upgraded_where(JsonView holder) {
  if (!holder["where"].is(JsonType::object)) return JsonText(holder);
  JsonWriter where;
  where.begin_object();
  for (const auto& [key, wanted] : holder["where"].members()) {
    const std::string name = key.string();
    (was_ill_written(name, wanted) ? where.key('.' + name) : where.key(key)).value(wanted);
  }
  return with_member(holder, "where", where.end_object().take_json());
}

bool was_tag(std::string_view path) {
  constexpr auto roots =
      std::to_array<std::string_view>({"id", "seq", "type", "timestamp", "source", "subject", "collection", "record_id",
                                       "erased", "data", "changed", "previous"});
  return std::ranges::find(roots, path.substr(0, path.find('.'))) != roots.end();
}

std::string escaped(std::string text) {
  replace_all(text, "{{", "{{'{{'}}");
  return text;
}

/// `{{path}}` was a tag only if an event can have that path, and all other braces were text.
std::string upgraded_template(std::string_view source) {
  std::string result;
  std::string text;
  for (auto close = source.find("}}"); close != std::string_view::npos; close = source.find("}}")) {
    const std::string_view piece = source.substr(0, close + 2);
    source.remove_prefix(piece.size());
    const auto open = piece.rfind("{{");
    if (open == std::string_view::npos || !was_tag(trim(piece.substr(open + 2, close - open - 2)))) {
      text += piece;
      continue;
    }
    text += piece.substr(0, open);
    result += escaped(std::exchange(text, {}));
    if (result.ends_with('{')) result += "{'{'}}";
    result += piece.substr(open);
  }
  return result + escaped(text.append(source));
}

/// Only its path and its query were templates.
std::string upgraded_url(std::string_view url) {
  const auto take_until = [&](std::string_view marks, std::size_t from) {
    const std::string_view taken = url.substr(0, url.find_first_of(marks, from));
    url.remove_prefix(taken.size());
    return taken;
  };
  std::string result(take_until("/?#", url.find("://") + 3));
  result += upgraded_template(take_until("?#", 0));
  result += upgraded_template(take_until("#", 0));
  return result.append(url);
}

JsonText upgraded_webhook(JsonView spec) {
  JsonWriter headers;
  headers.begin_object();
  for (const auto& [name, value] : spec["headers"].members()) {
    headers.key(name).value(upgraded_template(value.string()));
  }
  const JsonText with_url = with_member(spec, "url", upgraded_url(spec["url"].string()));
  return with_member(with_url.view(), "headers", headers.end_object().take_json());
}

/// Takes out each value that its default would give, where that default comes from other fields.
JsonText without_derived_defaults(JsonView spec) {
  JsonWriter patch;
  patch.begin_object();
  if (spec["kind"].string() == "mail" && spec["text"].string() == "{{data}}" && spec["html"].is(JsonType::null)) {
    patch.field("text", std::nullopt);
  }
  const auto base = parse_duration(spec["retry"]["base"].string());
  if (base && base == parse_duration(spec["retry"]["cap"].string())) {
    if (*base < 30s) patch.field("retry", json_object("base", std::nullopt));
    if (*base > 1h) patch.field("retry", json_object("cap", std::nullopt));
  }
  return merge_patch(spec, patch.end_object().take_json().view());
}

JsonText upgraded_spec(JsonView stored) {
  JsonText spec = with_upgraded_where(without_derived_defaults(stored).view());
  if (stored["kind"].string() == "webhook") spec = upgraded_webhook(spec.view());
  return spec;
}

/// `select` gives the two columns of a row's key and its filter, and `update` takes them.
void upgrade_filters(Database& database, const char* select, const char* update) {
  std::vector<SqlRow> filters;
  for (Rows rows = database.query(select); rows.next();) {
    filters.push_back(rows.row());
    filters.back().back().bytes = with_upgraded_where(JsonView::trusted(rows.text(2))).text();
  }
  for (const SqlRow& filter : filters) database.run(update, filter);
}

/// Format 2 kept a recipient's window under the address itself, which would outlive its record's erasure.
void upgrade_mail_notes(Database& database, DestinationId destination) {
  std::vector<std::string> addresses;
  for (Rows rows =
           database.query("SELECT substr(key, 4) FROM notes WHERE destination = ? AND key GLOB 'to.*'", destination);
       rows.next();) {
    addresses.push_back(rows.string(0));
  }
  for (const std::string& address : addresses) {
    database.run("UPDATE OR REPLACE notes SET key = 'to#' || ?3 WHERE destination = ?1 AND key = 'to.' || ?2",
                 destination, address, hex_encode(sha256({address}).substr(0, 12)));
  }
}

std::optional<StoredDestination> try_to_open(const StoredDestination& stored, const KeyRing& keys) try {
  return open_secrets(stored, keys);
} catch (const Problem&) {
  return std::nullopt;
}

}  // namespace

bool are_destinations_upgraded(Database& database) { return !read_property(database, format_property).empty(); }

void note_destinations_upgraded(Database& database) { write_property(database, format_property, "9"); }

void upgrade_destinations(Database& database, const KeyRing& keys) {
  for (const StoredDestination& stored : load_destinations(database)) {
    if (stored.spec.view()["kind"].string() == "mail") upgrade_mail_notes(database, stored.id);
    auto opened = try_to_open(stored, keys);
    if (!opened) continue;
    opened->spec = upgraded_spec(opened->spec.view());
    const JsonText spec = is_sealed(stored) ? seal_secrets(*opened, keys).spec : opened->spec;
    database.run("UPDATE destinations SET spec = ? WHERE id = ?", spec.text(), stored.id);
  }
  upgrade_filters(database, "SELECT destination, from_seq, filter FROM filters",
                  "UPDATE filters SET filter = ?3 WHERE destination = ?1 AND from_seq = ?2");
  upgrade_filters(database, "SELECT id, from_seq, filter FROM deleted_destinations",
                  "UPDATE deleted_destinations SET filter = ?3 WHERE id = ?1 AND from_seq = ?2");
  note_destinations_upgraded(database);
}

std::vector<StoredDestination> open_destinations_as_upgraded(Database& database, const KeyRing& keys) {
  const bool are_upgraded = are_destinations_upgraded(database);
  std::vector<StoredDestination> destinations = load_destinations(database);
  for (StoredDestination& destination : destinations) {
    destination = open_secrets(destination, keys);
    if (!are_upgraded) destination.spec = upgraded_spec(destination.spec.view());
  }
  return destinations;
}

}  // namespace outboxd
