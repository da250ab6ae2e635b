#include "mirrors/comparison.hpp"

#include <fmt/core.h>

#include "delivery/lane/payloads.hpp"
#include "model/every_mirror.hpp"
#include "model/mirror.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t page_size = 500;

/// The versions that a mirror holds, kept in a scratch file. The file has no name, so a kill leaves nothing behind.
class Listing {
 public:
  explicit Listing(const std::string& path) {
    remove_path(path);
    database_.emplace(path, Database::Access::read_write);
    database_->script(R"(
      PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
      BEGIN;
      CREATE TABLE versions (subject TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID)");
    remove_path(path);
  }

  void add(const std::string& subject, Seq version) {
    database_->run("INSERT OR REPLACE INTO versions VALUES (?, ?)", subject, version);
  }

  std::optional<std::int64_t> take(const std::string& subject) {
    const auto version = database_->integer("SELECT seq FROM versions WHERE subject = ?", subject);
    if (version) database_->run("DELETE FROM versions WHERE subject = ?", subject);
    return version;
  }

  Rows rest() { return database_->query("SELECT subject FROM versions"); }

 private:
  std::optional<Database> database_;
};

/// Gathers the records to refresh, and commits them a page at a time.
class Repairs {
 public:
  Repairs(Store& store, DestinationId mirror, bool wanted) : store_(store), mirror_(mirror), wanted_(wanted) {}

  void add(RecordKey key) {
    if (wanted_) keys_.push_back(std::move(key));
  }

  void commit(std::size_t at_least = 1) {
    if (keys_.size() < at_least) return;
    store_.writer().write(
        [&](Transaction& transaction) {
          for (const RecordKey& key : keys_) append_refresh(transaction, mirror_, key);
        },
        {.adds_data = true, .weight = keys_.size()});
    keys_.clear();
  }

 private:
  Store& store_;
  DestinationId mirror_;
  bool wanted_;
  std::vector<RecordKey> keys_;
};

void strike_changed_since(Store& store, Listing& listing, Seq position) {
  const Seq last = store.writer().last_seq();
  for (std::size_t read = page_size; read == page_size && position < last;) {
    read = 0;
    scan_entries(*store.readers().for_worker(), position, [&](const Entry& entry) {
      if (entry.event.about_record && entry.target.value_or(every_mirror) == every_mirror)
        listing.take(entry.event.subject.value());
      position = entry.seq;
      return ++read < page_size;
    });
  }
}

}  // namespace

Differences compare_mirror(Store& store, const ConfiguredSink& mirror, const ComparisonRules& rules) {
  const Filter& filter = mirror.destination.filter;
  Listing listing(
      fmt::format("{}/reconcile-{}.tmp", store.folder().path, static_cast<std::int64_t>(mirror.destination.id)));
  mirror.sink->mirror()->list_versions([&](const RecordKey& key, Seq version) {
    listing.add(key.subject(), version);
    return !rules.stopping;
  });

  Differences found;
  Repairs repairs(store, mirror.destination.id, rules.repair);
  const auto look_at = [&](const RecordKey& key, const Record& record) {
    if (!filter.takes_record(key.collection, record.data.view())) return;
    const auto version = listing.take(key.subject());
    if (version == number(record.seq) || record.seq > rules.horizon) return;
    ++(version ? found.stale : found.missing);
    repairs.add(key);
  };
  const auto collections = list_collections(*store.readers().for_worker());
  for (const Collection& collection : collections) {
    if (!filter.takes_collection(collection.name)) continue;
    RecordRange range{collection.name};
    for (std::size_t read = page_size; read == page_size && !rules.stopping; repairs.commit()) {
      read = 0;
      scan_records(*store.readers().for_worker(), RecordRange(range), [&](const Record& record) {
        range.after = record.id;
        look_at({collection.name, record.id}, record);
        return ++read < page_size;
      });
    }
  }
  if (rules.stopping) throw Problem(code::overloaded, "The box is shutting down");

  strike_changed_since(store, listing, rules.horizon);
  for (Rows rest = listing.rest(); rest.next(); repairs.commit(page_size)) {
    ++found.extra;
    repairs.add(RecordKey::of_subject(rest.text(0)));
  }
  repairs.commit();
  return found;
}

}  // namespace outboxd
