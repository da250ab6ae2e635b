#include "replica/shipper.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "replica/dating.hpp"
#include "replica/other_branches.hpp"
#include "store/migrations.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

// An object's content is sized to the link, so that a cut loses little and a snapshot holds no change up for long.
constexpr std::size_t content_bytes_least = 64 * kib;
constexpr std::size_t content_bytes_first = 512 * kib;
constexpr std::size_t content_bytes_most = 2 * mib;
constexpr Duration upload_time_least = 4s;
/// A change log this long fills an object, so nothing is gained by waiting.
constexpr std::int64_t full_change_log_bytes = 32 * kib;
/// What one more object costs a restore, in bytes of content.
constexpr std::int64_t object_weight = 16 * kib;

/// Where the disk is nearly full, a longer change log than this gives way to the writes.
constexpr std::int64_t tight_change_log_bytes = 256 * kib;

constexpr Duration poll_interval = 1s;
constexpr Duration backoff_max = 1min;
/// In units of `every`: how often to look for other boxes while uploading, and while idle.
constexpr int uploads_per_look = 6;
constexpr int idle_turns_per_look = 360;
/// Leaves the other half of the promised day for the snapshot to be uploaded.
constexpr Duration erasure_delay = 12h;
constexpr std::size_t tried_max = 100;
/// How many snapshots are remembered besides those that erasures can start within `keep`.
constexpr std::int64_t spare_snapshots = 18;
constexpr std::uint64_t id_mask = (std::uint64_t{1} << 60) - 1;

}  // namespace

Shipper::Shipper(Store& store, Random& random, const ReplicaSettings& settings, const KeyRing& keys,
                 std::unique_ptr<ObjectStore> objects)
    : store_(store),
      random_(random),
      settings_(settings),
      keys_(keys),
      objects_(std::move(objects)),
      run_(ObjectName::new_run(random)),
      bytes_wanted_(content_bytes_first) {
  const auto stored = ReplicaState::load(*store.readers().for_worker());
  state_ = stored ? *stored : ReplicaState{Branch::begin(store.lineage(), 1, false, random)};
  if (state_.head && state_.head->run != 0 && !state_.snapshots.empty()) last_run_end_ = state_.head;
  // A restore reads with keys or without, and only with those in its key file.
  wants_afresh_ = state_.key_id != keys.current_id() && !keys.has(state_.key_id);
  now_.whole_at = store.clock().now();
  report_.set(now_);
}

Shipper::Report Shipper::report() const {
  Report report = report_.get();
  add_notes(report.state);
  return report;
}

void Shipper::start_afresh() {
  note_loss_before(report_.get().state.next_number());
  wants_afresh_ = true;
}

void Shipper::note_loss_before(std::int64_t number) {
  for (std::int64_t known = lost_before_; known < number && !lost_before_.compare_exchange_weak(known, number);) {
  }
}

bool Shipper::add_notes(ReplicaState& state) const {
  const std::int64_t lost_before = std::max(state.lost_before, lost_before_.load());
  const auto is_spent = [from = needed_from_.load()](const auto& snapshot) { return snapshot.first < from; };
  const bool forgets = std::erase_if(state.snapshots, is_spent) > 0;
  return std::exchange(state.lost_before, lost_before) != lost_before || forgets;
}

Database& Shipper::database() {
  if (!database_) {
    auto opened = store_.readers().open_another();
    tables_ = access_tables(*opened, latest_format());
    database_ = std::move(opened);
  }
  return *database_;
}

Duration Shipper::run_once() {
  Duration pause{};
  try {
    pause = step(false);
    if (std::exchange(now_.last_error, std::nullopt)) log::info("The replica works again");
    backoff_ = 0ms;
  } catch (const Problem& problem) {
    const auto* fault = dynamic_cast<const ObjectFault*>(&problem);
    if (fault != nullptr && fault->kind == ObjectFault::Kind::stopped) return 0ms;
    // It may have cached a damaged page.
    if (fault == nullptr) database_.reset();
    if (!now_.last_error) {
      log::warn("The replica cannot be written: {}. {}", problem.what(), problem.hint);
      now_.failing_since = store_.clock().now();
    }
    now_.last_error = problem.what();
    looked_at_.reset();
    packed_at_.reset();
    const Duration first = std::min(settings_.every, poll_interval);
    pause = backoff_ = std::clamp(2 * backoff_, first, std::min(3 * settings_.every, backoff_max));
  }
  report_.set(now_);
  return pause;
}

bool Shipper::flush_once() try { return step(true) == 0ms; } catch (const Problem& problem) {
  log::warn("The latest changes are not in the replica yet: {}", problem.what());
  return false;
}

Duration Shipper::step(bool hurries) {
  const Instant now = store_.clock().now();
  if (ReplicaState next = state_; add_notes(next)) commit(std::move(next));
  if (state_.has_base && !state_.is_restorable() && !(state_.scan && state_.scan->first >= state_.lost_before)) {
    wants_afresh_ = true;
  }
  const ChangeLogExtent change_log = measure_change_log(database());
  if (change_log.from && state_.has_base) now_.whole_at = now;
  if (change_log.from ? now_.last_error && change_log.bytes > tight_change_log_bytes && store_.disk().is_tight()
                      : change_log.oldest_at.has_value()) {
    cut(false);
    return step(hurries);
  }
  const Duration until_turn = packed_at_ && !hurries ? *packed_at_ + settings_.every - now : 0ms;
  const bool has_changes = change_log.bytes > 0 && (until_turn <= 0ms || change_log.bytes >= full_change_log_bytes);
  const bool owes_moment = ready_ || wants_afresh_ || !change_log.from || state_.is_cut || !state_.head->is_moment;
  const bool is_due = has_changes || owes_moment || (!hurries && (state_.scan || is_snapshot_due()));
  const Duration pause = std::min(poll_interval, until_turn > 0ms ? until_turn : settings_.every);

  const int turns = is_due || now_.conflict ? uploads_per_look : idle_turns_per_look;
  if (looked_at_ && now >= *looked_at_ + turns * settings_.every) looked_at_.reset();
  // A look into a folder costs nothing, and its disk may be pulled at any time.
  const bool checks = !settings_.location.is_s3() && now >= checked_at_ + settings_.every;
  if (is_due ? looked_at_ && is_barred_ : hurries || (looked_at_ && !checks)) return pause;
  is_barred_ = !check_place();
  checked_at_ = now;
  now_.has_looked = true;
  if (is_barred_ || !(is_due || wants_afresh_)) return pause;

  if (wants_afresh_ || (!change_log.from && !ready_)) cut(true);
  if (!ready_) {
    packed_at_ = now;
    ready_ = pack(change_log.oldest_at, hurries);
  }
  if (ready_) {
    send();
  } else {
    wants_afresh_ = true;
  }
  return 0ms;
}

bool Shipper::is_snapshot_due() const {
  if (state_.scan || state_.snapshots.empty()) return false;
  const BoxClock& clock = store_.clock();
  const Duration age = clock.age(state_.snapshots.back().whole_at);
  const bool is_outweighed = state_.changed_bytes > std::max(state_.snapshot_bytes, 4 * mib);
  return state_.key_id != keys_.current_id() || (state_.changed_bytes > 0 && age >= settings_.keep) ||
         (is_outweighed && age >= settings_.keep / 7) ||
         (state_.erased_at && clock.age(*state_.erased_at) >= std::min(erasure_delay, settings_.keep / 2));
}

bool Shipper::check_place() {
  bool has_head = false;
  bool is_overtaken = false;
  std::optional<ObjectName> later_try;
  const std::int64_t next = state_.next_number();
  list_objects(*objects_, state_.branch, next - 1, [&](const ObjectName& name, std::int64_t /*bytes*/) {
    if (name.number == next && name.instant >= store_.clock().now()) later_try = name;
    has_head = has_head || name == state_.head;
    is_overtaken = name.number >= next && std::ranges::count(state_.tried, name.id) == 0;
    return !is_overtaken;
  });
  if (later_try && !is_overtaken && state_.is_cut && !ready_) {
    // A restore has set box time back, and of two objects with one number, that of the later box time counts.
    ReplicaState past_it = state_;
    past_it.head = later_try;
    past_it.tried.clear();
    commit(std::move(past_it));
  }
  if (is_overtaken) {
    go_aside();
  } else if (!has_head && !state_.is_cut && !can_fetch_head()) {
    // Some servers list an object only a while after it is stored, so it was asked for too.
    if (!wants_afresh_) log::warn("The replica lacks this box's latest object, and needs a snapshot");
    start_afresh();
  } else if (looked_at_ && !is_barred_) {
    return true;
  }

  OtherBranches others = OtherBranches::of(state_.branch, *objects_);
  if (others.has_moved_on(state_.branch)) {
    go_aside();
    others = OtherBranches::of(state_.branch, *objects_);
  }
  now_.conflict = others.conflict(state_.branch);
  looked_at_ = store_.clock().now();
  return !others.bars_entry();
}

void Shipper::go_aside() {
  std::int64_t last = 0;
  for (const Branch& branch : list_branches(*objects_)) {
    list_objects(*objects_, branch, last, [&](const ObjectName& name, std::int64_t /*bytes*/) {
      last = name.number;
      return true;
    });
  }
  ready_.reset();
  lost_before_ = 0;
  needed_from_ = 0;
  commit({.branch = Branch::begin(store_.lineage(), last + 1, true, random_), .behind_since = store_.clock().now()});
}

bool Shipper::can_fetch_head() try {
  objects_->get(state_.head->text(state_.branch), [](std::string_view /*bytes*/) {});
  return true;
} catch (const ObjectFault& fault) {
  if (fault.kind != ObjectFault::Kind::missing) throw;
  return false;
}

void Shipper::cut(bool begins_change_log) {
  ready_.reset();
  ReplicaState next = state_;
  add_notes(next);
  next.is_cut = true;
  next.has_base = false;
  next.scan.reset();
  next.behind_since =
      state_.behind_since.value_or(measure_change_log(database()).oldest_at.value_or(store_.clock().now()));
  for (bool is_empty = false; !is_empty;) {
    commit(next, [&](Database& writable) {
      is_empty = clear_some_change_log(writable);
      if (is_empty && begins_change_log) begin_change_log(writable);
    });
  }
  wants_afresh_ = false;
}

std::optional<Shipper::ReadyObject> Shipper::pack(std::optional<Instant> oldest_change_at, bool hurries) {
  const bool scans = !hurries || !state_.has_base;
  const bool starts = scans && (state_.is_cut || is_snapshot_due());
  std::optional<ScanPlace> place;
  if (starts) place.emplace();
  if (scans && !starts && state_.scan) place = state_.scan->place;
  Database& source = database();
  // Before the first read fixes what is seen, so that all that was acknowledged by then is in it.
  const BoxClock::Reading reading = store_.clock().read();
  auto captured = capture(source, tables_, place, bytes_wanted_);
  if (!captured) return std::nullopt;

  ObjectName name{
      .number = state_.next_number(),
      .time = reading.wall,
      .id = (random_.next() & id_mask) | 1,
      .previous = state_.is_cut ? 0 : state_.head->id,
      .starts_snapshot = starts,
      .ends_snapshot = place && !captured->scan,
      .is_damaged = captured->is_damaged,
      .run = run_,
      .instant = reading.now,
      .is_estimated = !reading.timeline->is_believed(),
      .doubts_last_run = last_run_end_ && corrected_time(*last_run_end_, *reading.timeline) != last_run_end_->time};
  name.is_moment = captured->change_log.is_end && (state_.has_base || name.ends_snapshot);
  // A time must name one moment.
  if (state_.head && std::chrono::abs(name.time - state_.head->time) < 10ms) {
    name.time = std::max(name.time, state_.head->time + 1ms);
  }
  const std::string content = std::move(captured->content);
  return ReadyObject{name, encode_object(name.text(state_.branch), keys_, content), std::move(*captured),
                     content.size(), oldest_change_at};
}

void Shipper::send() {
  const ObjectName name = ready_->name;
  if (std::ranges::count(state_.tried, name.id) == 0) {
    ReplicaState next = state_;
    if (next.tried.size() == tried_max) next.tried.erase(next.tried.begin());
    next.tried.push_back(name.id);
    commit(std::move(next));
  }
  const std::size_t smaller = std::max(content_bytes_least, bytes_wanted_ / 2);
  const Instant start = store_.clock().now();
  try {
    objects_->put(name.text(state_.branch), ready_->stored);
  } catch (const Problem&) {
    // A link that keeps breaking may still carry a smaller one.
    if (std::exchange(bytes_wanted_, smaller) > smaller && ready_->content_bytes > smaller) ready_.reset();
    throw;
  }
  const Duration taken = store_.clock().now() - start;
  const Duration allowed = std::max(settings_.every / 2, upload_time_least);
  if (taken > allowed) bytes_wanted_ = smaller;
  if (taken < allowed / 2 && ready_->content_bytes >= bytes_wanted_) {
    bytes_wanted_ = std::min(content_bytes_most, 2 * bytes_wanted_);
  }
  now_.uploaded_bytes += std::ssize(ready_->stored);
  commit(state_after(*ready_),
         [&](Database& writable) { advance_change_log(writable, ready_->capture.change_log.position); });
  ready_.reset();
}

ReplicaState Shipper::state_after(const ReadyObject& ready) const {
  const ObjectName& name = ready.name;
  const Capture& capture = ready.capture;
  const Instant now = store_.clock().now();
  ReplicaState next = state_;
  next.head = name;
  next.tried.clear();
  next.is_cut = false;
  if (name.starts_snapshot) {
    next.scan = {name.number};
    next.key_id = keys_.current_id();
    next.changed_bytes = 0;
    // An earlier try under this number may be stored with the erased record, and is pruned only with this snapshot.
    const bool leaves_erased = state_.tried.size() > 1 && (state_.erased_at || capture.has_erasure);
    next.erased_at = leaves_erased ? std::optional(now) : std::nullopt;
  } else {
    if (capture.has_erasure && !next.erased_at) next.erased_at = now;
    if (ready.oldest_change_at) next.changed_bytes += object_weight + (ready.content_bytes - capture.scan_bytes);
  }
  if (next.scan) next.scan->bytes += static_cast<std::int64_t>(capture.scan_bytes);
  if (capture.scan) next.scan->place = *capture.scan;
  if (name.ends_snapshot) {
    auto& known = next.snapshots;
    while (known.size() > 1 && store_.clock().age(known[1].whole_at) >= settings_.keep) known.erase(known.begin());
    // Forgetting one only keeps the objects before it for longer.
    const std::int64_t known_max = settings_.keep / erasure_delay + spare_snapshots;
    if (std::ssize(known) >= known_max) known.erase(known.begin() + known_max / 2);
    next.snapshots.push_back({next.scan->first, name.number, now});
    next.snapshot_bytes = next.scan->bytes;
    next.has_base = true;
    next.scan.reset();
  }
  if (name.is_moment) {
    next.last_moment = name;
    next.behind_since.reset();
  } else if (!next.behind_since) {
    next.behind_since = ready.oldest_change_at;
  }
  return next;
}

void Shipper::commit(ReplicaState next, const std::function<void(Database&)>& also) {
  store_.writer().write([&](Transaction& transaction) {
    next.save(transaction.database());
    if (also) also(transaction.database());
  });
  state_ = std::move(next);
  report_.set(now_);
}

}  // namespace outboxd
