#include "peers/holdings.hpp"

#include <fmt/core.h>

#include <set>

#include "model/erased.hpp"
#include "model/mirror.hpp"
#include "store/store.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "writes/ownership.hpp"

namespace outboxd {
namespace {

/// An answer ends once it is this large, or has read that much.
constexpr std::size_t answer_bytes = 256 * kib;
constexpr std::size_t read_bytes = 32 * mib;
constexpr int read_entries = 50'000;

/// Visits the peer's copies past one of its ids. A record of this box's own may have such an id too.
void scan_copies(Database& database, const std::string& peer, const RecordKey& after,
                 const std::function<bool(const Record&)>& visit) {
  scan_records(database, {after.collection, id_of_copy(peer, ""), id_of_copy(peer, after.id)},
               [&](const Record& record) { return record.source() != peer || visit(record); });
}

// The outbox has no index by subject.
void list_removed(Database& database, const Visit& visit, Seq after, JsonWriter& out) {
  const std::string prefix = id_of_copy(visit.name, "");
  std::set<std::string> listed;
  bool has_more = false;
  out.key("removed").begin_array();
  Rows rows = database.query("SELECT seq, subject FROM outbox WHERE seq > ? ORDER BY seq", after);
  for (int read = 1; !has_more && rows.next(); ++read) {
    after = Seq{rows.integer(0)};
    has_more = read == read_entries || out.size() >= answer_bytes;
    const std::string_view subject = rows.text(1);
    if (!subject.substr(subject.find('/') + 1).starts_with(prefix)) continue;
    const RecordKey key = RecordKey::of_subject(subject);
    if (!visit.rights.allows(Right::mirror, key.collection) || find_record_to_replace(database, key)) continue;
    const auto entry = find_entry(database, after);
    if (!entry || !entry->event.about_record || is_erased(entry->event) || !listed.emplace(subject).second) continue;
    out.value(RecordKey{key.collection, key.id.substr(prefix.size())}.subject());
  }
  out.end_array().field("through", after).field("has_more", has_more);
}

}  // namespace

std::string id_of_copy(const std::string& peer, std::string_view id) { return (peer + owner_mark).append(id); }

std::vector<std::string> collections_held_for(Database& database, const std::string& peer) {
  std::vector<std::string> held;
  for (const Collection& collection : list_collections(database)) {
    scan_copies(database, peer, {collection.name, ""}, [&](const Record& /*record*/) {
      held.push_back(collection.name);
      return false;
    });
  }
  return held;
}

void list_versions(Store& store, const Visit& visit, JsonWriter& out) {
  Fields fields(visit.body);
  const auto collection = fields.string("collection");
  const auto database = store.readers().for_api();
  if (const auto after = fields.integer("removed_after", 0, number(seq_max))) {
    return list_removed(*database, visit, Seq{*after}, out);
  }
  if (!collection) {
    auto held = collections_held_for(*database, visit.name);
    std::erase_if(held, [&](const std::string& name) { return !visit.rights.allows(Right::mirror, name); });
    out.field("collections", held);
    return;
  }
  check_collection(*collection);
  visit.rights.demand(Right::mirror, *collection);
  std::size_t read = 0;
  bool has_more = false;
  out.key("versions").begin_object();
  scan_copies(*database, visit.name, {*collection, fields.string("after").value_or("")}, [&](const Record& record) {
    out.field(std::string_view(record.id).substr(visit.name.size() + 1), record.origin.value().version);
    read += record.data.text().size();
    has_more = out.size() >= answer_bytes || read >= read_bytes;
    return !has_more;
  });
  out.end_object().field("has_more", has_more);
}

void fetch_copies(Store& store, const Visit& visit, JsonWriter& out) {
  Fields fields(visit.body);
  const auto subjects = fields.strings("subjects");
  if (!subjects || subjects->size() > Mirror::fetched_max) {
    throw fields.invalid("subjects", fmt::format("must be a list of at most {}", Mirror::fetched_max));
  }
  const auto database = store.readers().for_api();
  std::size_t covered = 0;
  out.key("records").begin_array();
  for (; covered < subjects->size() && out.size() < answer_bytes; ++covered) {
    RecordKey key = RecordKey::of_subject((*subjects)[covered]);
    visit.rights.demand(Right::mirror, key.collection);
    auto copy = find_sound_record(*database, {key.collection, id_of_copy(visit.name, key.id)});
    if (!copy || copy->source() != visit.name) continue;
    up::write_document(
        out, {std::move(key), copy->origin.value().version, std::move(copy->data), copy->created_at, copy->updated_at});
  }
  out.end_array().field("covered", covered);
}

}  // namespace outboxd
