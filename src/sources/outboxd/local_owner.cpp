#include "sources/outboxd/local_owner.hpp"

#include <algorithm>

#include "collections/boxes_behind.hpp"
#include "model/query/where.hpp"
#include "sources/outboxd/change_reader.hpp"
#include "store/box_marks.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/jumps.hpp"
#include "store/tables/records.hpp"

namespace outboxd::follow {
namespace {

/// What one answer reads, matching or not.
constexpr int read_records_max = 20'000;
constexpr std::size_t read_bytes_max = 8 * mib;

/// A connection of which every read sees the same state.
class Snapshot {
 public:
  explicit Snapshot(Store& store)
      : database_(store.readers().for_api()), open_(database_->query("SELECT 1 FROM counters")) {
    open_.next();
  }

  Database& operator*() const { return *database_; }

 private:
  ReadPool::Lease database_;
  Rows open_;
};

Where where_of(const JsonText& json) {
  return json.view().is(JsonType::null) ? Where() : Where::of_records(json.view());
}

bool lies_past(const std::string& id, const std::string& through) { return !through.empty() && id > through; }

/// Visits the matches up to `through`, until `visit` returns false or enough has been read. Returns the last id that it
/// has passed, or nothing if it came to the end.
std::string scan_matches(Database& database, const Stretch& stretch, const std::string& through,
                         const std::function<bool(Record&)>& visit) {
  const Where where = where_of(stretch.where);
  std::string reached;
  int records = 0;
  std::size_t bytes = 0;
  scan_records(database, {.collection = stretch.collection, .after = stretch.after}, [&](Record record) {
    if (lies_past(record.id, through)) return false;
    std::string id = record.id;
    bytes += record.data.text().size();
    const bool goes_on = !where.holds(RecordView::of(record)) || visit(record);
    if (goes_on && ++records < read_records_max && bytes < read_bytes_max) return true;
    if (id != through) reached = std::move(id);
    return false;
  });
  return reached;
}

}  // namespace

Sender LocalOwner::sender(Database& database) const {
  return {lineage_mark(store_), database.integer("SELECT 1 FROM erased LIMIT 1").has_value()};
}

Changes LocalOwner::changes(const ChangesAsked& asked) {
  const Where where = where_of(asked.where);
  const Snapshot snapshot(store_);
  Database& database = *snapshot;
  ChangeReader reader(database, asked.collections, where);
  Changes answer{.sender = sender(database), .seq = Seq{read_counter(database, "last_seq")}};
  if (const auto after = reader.resume(asked.cursor)) {
    answer.is_whole = true;
    const auto end = reader.read(*after, page_bytes_, answer.changes);
    answer.has_more = end.has_value();
    answer.seq = end.value_or(answer.seq);
  }
  answer.cursor = reader.cursor_at(answer.seq);
  for (const std::string& collection : asked.collections) {
    (answer.upstream[collection] = boxes_behind(database, collection)).push_back(box_mark(store_));
    if (!answer.is_whole && !has_records(database, collection)) answer.empty.push_back(collection);
  }
  return answer;
}

Comparison LocalOwner::compare(const Stretch& stretch, const std::vector<Span>& spans) {
  const Snapshot snapshot(store_);
  Comparison answer{.sender = sender(*snapshot)};
  Span own;
  const auto current = [&]() -> const Span& { return spans[answer.differs.size()]; };
  const auto end_span = [&] {
    answer.differs.push_back(own.count != current().count || own.digest != current().digest);
    own = {};
  };
  const std::string reached = scan_matches(*snapshot, stretch, spans.back().through, [&](const Record& record) {
    while (lies_past(record.id, current().through)) end_span();
    own.digest += digest_of(record);
    // The rest of the last span could only cost time.
    return ++own.count <= current().count || &current() != &spans.back();
  });
  while (answer.differs.size() < spans.size() && (reached.empty() || lies_past(reached, current().through))) end_span();
  if (answer.differs.size() < spans.size() && (answer.differs.empty() || own.count > current().count)) {
    answer.differs.push_back(true);
  }
  return answer;
}

Differences LocalOwner::differences(const Stretch& stretch, const std::string& through,
                                    const std::vector<Digest>& held) {
  const Snapshot snapshot(store_);
  Differences answer{.sender = sender(*snapshot)};
  std::size_t bytes = 0;
  answer.reached = scan_matches(*snapshot, stretch, through, [&](Record& record) {
    const auto found = held.empty() ? held.end() : std::ranges::find(held, digest_of(record));
    if (found != held.end()) {
      answer.kept.push_back(static_cast<std::size_t>(found - held.begin()));
    } else {
      bytes += sizeof(Change) + record.id.size() + record.data.text().size();
      answer.records.push_back(std::move(record));
    }
    return bytes < page_bytes_;
  });
  return answer;
}

Erasures LocalOwner::erased(const std::string& collection, const std::vector<std::string>& ids, Seq after) {
  const Snapshot snapshot(store_);
  Erasures answer{.sender = sender(*snapshot)};
  // Nothing says where the follower's history parted from this one.
  if (!is_in_history(*snapshot, after)) after = {};
  for (std::size_t at = 0; at < ids.size(); ++at) {
    const auto notice = find_erasure(*snapshot, store_.lineage(), RecordKey{collection, ids[at]}.subject());
    if (notice && *notice > after) answer.erased.push_back(at);
  }
  return answer;
}

}  // namespace outboxd::follow
