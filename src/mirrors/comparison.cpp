#include "mirrors/comparison.hpp"

#include <fmt/core.h>

#include <span>

#include "delivery/lane/payloads.hpp"
#include "delivery/mirror_feed.hpp"
#include "model/every_mirror.hpp"
#include "model/mirror.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t page_size = 500;
constexpr std::size_t fed_at_once = 4 * MirrorFeed::documents_max;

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

/// Gathers the records to refresh, and mends them many at a time.
class Repairs {
 public:
  Repairs(Store& store, const Destination& mirror, const ComparisonRules& rules)
      : store_(store), mirror_(mirror), wanted_(rules.repair), feed_(rules.feed) {}

  void add(RecordKey key) {
    if (wanted_) keys_.push_back(std::move(key));
  }

  void commit_if_many() {
    if (keys_.size() >= (feed_ != nullptr ? fed_at_once : page_size)) commit();
  }

  void commit() {
    if (feed_ != nullptr && !feed_all()) feed_ = nullptr;
    for (std::span<const RecordKey> left = keys_; feed_ == nullptr && !left.empty();) {
      const auto page = left.first(std::min(page_size, left.size()));
      store_.writer().write(
          [&](Transaction& transaction) {
            for (const RecordKey& key : page) append_refresh(transaction, mirror_.id, key);
          },
          {.adds_data = true, .weight = page.size()});
      left = left.subspan(page.size());
    }
    keys_.clear();
  }

 private:
  bool feed_all() {
    auto key = keys_.begin();
    const auto read = [&](std::vector<Delivery>& batch) {
      const auto database = store_.readers().for_worker();
      database->run("BEGIN");
      for (std::size_t bytes = 0;
           key != keys_.end() && batch.size() < MirrorFeed::documents_max && bytes < MirrorFeed::bytes_max; ++key) {
        Document document = document_of(mirror_, *key, find_sound_record(*database, *key), {});
        if (document.data) bytes += document.data->text().size();
        batch.push_back({.document = std::move(document)});
      }
    };
    while (key != keys_.end() && feed_->send(read)) {
    }
    return feed_->finish();
  }

  Store& store_;
  const Destination& mirror_;
  bool wanted_;
  MirrorFeed* feed_;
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
  Repairs repairs(store, mirror.destination, rules);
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
    for (std::size_t read = page_size; read == page_size && !rules.stopping; repairs.commit_if_many()) {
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
  for (Rows rest = listing.rest(); rest.next(); repairs.commit_if_many()) {
    ++found.extra;
    repairs.add(RecordKey::of_subject(rest.text(0)));
  }
  repairs.commit();
  return found;
}

}  // namespace outboxd
