#include "dispatch/reconciler.hpp"

#include <thread>

#include "base/log.hpp"
#include "dispatch/backfill.hpp"
#include "domain/index.hpp"
#include "domain/misgivings.hpp"
#include "store/outbox.hpp"
#include "store/records.hpp"

namespace outboxd {
namespace {

constexpr Duration audit_interval = 10s;
constexpr Duration retry_interval = 5s;
constexpr std::size_t page_size = 500;

/// The versions that an index holds, kept in a scratch file.
class Listing {
 public:
  explicit Listing(std::string path) : path_(std::move(path)) {
    remove_path(path_);
    database_.emplace(path_, Database::Access::read_write);
    database_->script(R"(
      PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;
      CREATE TABLE versions (subject TEXT PRIMARY KEY, seq INTEGER) WITHOUT ROWID;
      BEGIN)");
  }

  Listing(const Listing&) = delete;

  ~Listing() {
    database_.reset();
    (void)std::remove(path_.c_str());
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
  std::string path_;
  std::optional<Database> database_;
};

/// Gathers the records to refresh, and commits them a page at a time.
class Repairs {
 public:
  Repairs(Store& store, DestinationId index, bool wanted) : store_(store), index_(index), wanted_(wanted) {}

  void add(RecordKey key) {
    if (wanted_) keys_.push_back(std::move(key));
  }

  void commit(std::size_t at_least = 1) {
    if (keys_.size() < at_least) return;
    store_.writer().write(
        [&](Transaction& transaction) {
          for (const RecordKey& key : keys_) append_refresh(transaction, index_, key);
        },
        {.adds_data = true, .weight = keys_.size()});
    keys_.clear();
  }

 private:
  Store& store_;
  DestinationId index_;
  bool wanted_;
  std::vector<RecordKey> keys_;
};

void strike_changed_since(Store& store, Listing& listing, Seq position) {
  const Seq last = store.writer().last_seq();
  for (std::size_t read = page_size; read == page_size && position < last;) {
    read = 0;
    scan_entries(*store.readers().for_worker(), position, [&](const Entry& entry) {
      if (entry.event.about_record && !entry.target) listing.take(entry.event.subject.value());
      position = entry.seq;
      return ++read < page_size;
    });
  }
}

}  // namespace

Reconciler::Reconciler(Dispatcher& dispatcher) : dispatcher_(dispatcher) {
  for (const auto& outlet : dispatcher.index_outlets()) {
    if (outlet->destination.traits().is_local) audit(*outlet);
  }
}

Differences Reconciler::reconcile(const std::string& name, bool repair) {
  const auto outlet = dispatcher_.outlet_of(name);
  if (outlet->sink->index() == nullptr) {
    throw Problem(code::destination_conflict, fmt::format("The destination {} is not an index", name),
                  "Use replay or backfill.");
  }
  // Changes that are about to arrive are no differences, so a lane that is flowing gets a moment to deliver them.
  const Seq horizon = dispatcher_.store().writer().last_seq();
  bool arriving = true;
  for (int look = 0; look < 200 && arriving; ++look) {
    if (look > 0) std::this_thread::sleep_for(10ms);
    arriving = false;
    with_lane(*outlet, [&](Lane& lane) {
      if (lane.backlog() == nullptr || !lane.paused().empty() || lane.health().state() != Health::State::ok) return;
      const auto oldest = lane.backlog()->oldest();
      arriving = dispatcher_.cursor() < horizon || (oldest && oldest->seq <= horizon);
    });
  }
  return compare(*outlet, horizon, repair);
}

void Reconciler::run_once() {
  const Instant now = dispatcher_.store().clock().now();
  for (const auto& outlet : dispatcher_.index_outlets()) {
    bool reachable = false;
    bool audit_due = false;
    with_lane(*outlet, [&](Lane& lane) {
      // With nothing owed no probe goes out, so only an audit can tell that the index is back.
      reachable = lane.paused().empty() && (lane.health().state() == Health::State::ok || lane.tally().pending == 0);
      const Notes& notes = *lane.notes();
      const bool unheeded = notes.get(misgivings_note) && notes.get(lane_note::reconcile).value_or("").empty();
      audit_due = lane.audit_due <= now || unheeded;
    });
    if (!reachable) continue;
    if (audit_due) audit(*outlet);
    if (failed_until_[outlet->destination.id] <= now) mend_if_needed(*outlet);
  }
}

void Reconciler::audit(const Outlet& outlet) {
  with_lane(outlet, [&](Lane& lane) { lane.audit_due = dispatcher_.store().clock().now() + audit_interval; });
  try {
    if (!outlet.sink->index()->is_suspect()) return;
    with_lane(outlet, [](Lane& lane) { lane.ask_for_reconcile(); });
  } catch (const Problem& problem) {
    log::debug("{}: the index cannot be checked: {}", outlet.destination.name, outlet.fit_to_keep(problem.what()));
  }
}

void Reconciler::mend_if_needed(const Outlet& outlet) {
  std::shared_ptr<Notes> notes;
  with_lane(outlet, [&](Lane& lane) {
    if (lane.outlet().get() == &outlet) notes = lane.notes();
  });
  const std::string need = notes ? notes->get(lane_note::reconcile).value_or("") : "";
  if (need.empty()) return;
  try {
    outlet.sink->index()->clear_suspicion();
    const Differences found = compare(outlet, dispatcher_.store().writer().last_seq(), true);
    log::info("{}: reconciled; {} missing, {} stale and {} extra documents are being mended", outlet.destination.name,
              found.missing, found.stale, found.extra);
    with_lane(outlet, [&](Lane& lane) {
      if (lane.outlet().get() == &outlet && notes->get(lane_note::reconcile) == need)
        notes->set(lane_note::reconcile, "");
    });
  } catch (const Problem& problem) {
    if (!stopping_) log::warn("{}: the reconcile will be tried again: {}", outlet.destination.name, problem.what());
    failed_until_[outlet.destination.id] = dispatcher_.store().clock().now() + retry_interval;
  }
}

Differences Reconciler::compare(const Outlet& outlet, Seq horizon, bool repair) try {
  const std::lock_guard one_at_a_time(mutex_);
  Store& store = dispatcher_.store();
  const Filter& filter = outlet.destination.filter;
  Listing listing(store.folder().path + "/reconcile.tmp");
  outlet.sink->index()->list_versions([&](const RecordKey& key, Seq version) {
    listing.add(key.subject(), version);
    return !stopping_;
  });

  Differences found;
  Repairs repairs(store, outlet.destination.id, repair);
  const auto collections = list_collections(*store.readers().for_worker());
  for (const Collection& collection : collections) {
    RecordRange range{collection.name};
    for (std::size_t read = page_size; read == page_size && filter.takes_collection(collection.name);
         repairs.commit()) {
      if (stopping_) break;
      read = 0;
      scan_records(*store.readers().for_worker(), RecordRange(range), [&](const Record& record) {
        range.after = record.id;
        if (filter.takes_record(collection.name, record.data.view())) {
          const RecordKey key{collection.name, record.id};
          const auto version = listing.take(key.subject());
          if (version != number(record.seq) && record.seq <= horizon) {
            ++(version ? found.stale : found.missing);
            repairs.add(key);
          }
        }
        return ++read < page_size;
      });
    }
  }
  if (stopping_) throw Problem(code::overloaded, "The box is shutting down");

  strike_changed_since(store, listing, horizon);
  for (Rows rest = listing.rest(); rest.next(); repairs.commit(page_size)) {
    ++found.extra;
    repairs.add(RecordKey::of_subject(rest.text(0)));
  }
  repairs.commit();
  return found;
} catch (const Problem& problem) {
  throw Problem(problem.code, outlet.fit_to_keep(problem.what()), problem.hint);
}

void Reconciler::with_lane(const Outlet& outlet, const std::function<void(Lane&)>& visit) {
  dispatcher_.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
    if (Lane* lane = lanes.find(outlet.destination.id)) visit(*lane);
  });
}

}  // namespace outboxd
