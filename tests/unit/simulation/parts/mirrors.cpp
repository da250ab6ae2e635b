// A mirror that may hold the only copy of a record ends up equal to the records. It gives up what the box has lost only
// when it is told to, and never keeps that in silence.
#include <algorithm>

#include "model/at_most.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

using Fate = MirrorServers::Fate;
/// Each record's data, by subject.
using Holdings = std::map<std::string, std::string>;

const std::string name = "mirror";

Value value_of(JsonView data) {
  return {static_cast<int>(data["version"].integer().value()),
          data["low"].is_true(),
          data["group"].integer().value(),
          data["email"].integer(),
          data["count"].integer().value(),
          data["padding"].string().size()};
}

class Mirrors final : public Part {
 public:
  explicit Mirrors(World& world) : Part(world) {
    if (!is_there_) return;
    servers_.fate = [this] { return draw_fate(); };
    servers_.on_document = [this](const Document& document) { check(document); };
    servers_.on_difference = [this](const std::string& what) { world_.journal.demand(false, "{}", what); };
    set_up(draw_fields());
  }

  std::vector<Action> actions() override {
    if (!is_there_) return {};
    return {{"change the mirror", 5, [this] { change_filter(); }},
            {"reconcile the mirror", 4,
             [this] {
               reconcile(dice_.one_of({LostRecords::keep, LostRecords::keep, LostRecords::remove}));
             }},
            {"the mirror is away", 3, [this] { is_away_ = true; }},
            {"the mirror is back", 9, [this] { is_away_ = false; }},
            {"the mirror rejects", 3, [this] { reject_a_write(); }},
            {"the mirror is rolled back", 2, [this] { roll_back(); }}};
  }

  void on_restore(bool /*is_in_place*/) override {
    for (const auto& [subject, data] : holdings()) from_before_restore_.insert(subject);
  }

  void compare() override {
    if (!is_there_ || box_.view().find_lane(name)) return;
    world_.claim(false, Stake::anything(books_.known.highest_seq), "the mirror is gone");
    servers_.items.clear();
    servers_.rows.clear();
    servers_.is_suspect = true;
    set_up(draw_fields());
  }

  void heal() override { is_healed_ = true; }

  bool settle() override {
    if (!is_there_ || box_.view().lane(name).paused.empty()) return true;
    box_.controls().resume(name);
    return false;
  }

  void judge() override {
    if (!is_there_) return;
    if (box_.has_alert("mirror_ahead")) {
      if (!is_rest_ && dice_.one_in(2)) adopt();
      reconcile(LostRecords::remove);
      world_.wait(1min, 2);
      world_.journal.demand(!box_.has_alert("mirror_ahead"), "mirror_ahead outlasts its reconcile");
    }
    const Holdings wanted = taken_by(filter());
    Holdings held = holdings();
    for (const auto& [subject, data] : wanted) {
      const auto found = held.extract(subject);
      world_.journal.demand(found && found.mapped() == data, "the mirror lacks the last version of {}", subject);
    }
    for (const auto& [subject, data] : held) {
      // Nothing can name a record that the box has no trace of, in a mirror that cannot be listed.
      const bool is_unknown =
          !books_.records.contains(subject) || !filter().takes_collection(RecordKey::of_subject(subject).collection);
      if (is_rest_ && is_unknown && from_before_restore_.contains(subject)) continue;
      if (is_rest_ && is_unknown && books_.doubt.excuses(Stake::anything({}), subject)) continue;
      world_.journal.demand(false, "the mirror keeps {}", subject);
    }
  }

 private:
  std::string draw_fields() {
    const char* collections = dice_.one_of({R"(["*"])", R"(["*"])", R"(["things"])", R"(["people","inv*"])"});
    const char* where = dice_.one_in(3) ? R"({"low":true})" : "null";
    return fmt::format(R"({{"kind":{},"collections":{},"where":{},"concurrency":{},"cooldown":"10s",)"
                       R"("retry":{{"base":"2s","cap":"20s","max_attempts":1000}}}})",
                       is_rest_ ? fmt::format(R"("rest","url":"{}")", MirrorServers::items_url) : R"("versioned")",
                       collections, where, 1 + dice_.below(6));
  }

  void set_up(const std::string& fields, std::optional<std::int64_t> at_most = {}) {
    world_.journal.note("the mirror becomes {}", fields);
    box_.engine->destinations().put(name, JsonView::trusted(fields), at_most);
  }

  Filter filter() { return box_.view().lane(name).destination().filter; }

  Holdings taken_by(const Filter& filter) const {
    Holdings taken;
    for (const auto& [subject, stored] : books_.records) {
      const std::string data = stored.value.text();
      if (filter.takes_record(RecordKey::of_subject(subject).collection, JsonView::trusted(data)))
        taken[subject] = data;
    }
    return taken;
  }

  Holdings holdings() const {
    Holdings held = servers_.items;
    for (const auto& [subject, row] : servers_.rows) held[subject] = row.data.value().text();
    return held;
  }

  Fate draw_fate() {
    if (is_healed_) return Fate::works;
    if (is_away_) return Fate::unavailable;
    if (is_rejecting_) return Fate::rejected;
    return dice_.one_in(5) ? dice_.one_of({Fate::unavailable, Fate::failed, Fate::reply_lost}) : Fate::works;
  }

  void check(const Document& document) {
    const std::string subject = document.key.subject();
    world_.journal.note("  the mirror {} {} at {}", document.data ? "gets" : "drops", subject, number(document.seq));
    from_before_restore_.erase(subject);
    if (world_.is_in_doubt() || box_.is_dying) return;
    if (document.data) {
      const auto stored = books_.records.find(subject);
      world_.journal.demand(stored != books_.records.end() && stored->second.value.text() == document.data->text(),
                            "the mirror is sent {}, which is not what {} is", document.data->text(), subject);
    }
    const auto held = servers_.rows.find(subject);
    if (held == servers_.rows.end() || world_.memory.has_been_harmed) return;
    const Seq version = held->second.seq;
    const bool is_superseded = books_.version_of(subject) >= version || world_.memory.erased.contains(subject);
    world_.journal.demand(is_superseded || version <= given_up_through_,
                          "the only copy of {} at {} is given up unasked", subject, number(version));
  }

  void change_filter() {
    if (world_.is_in_doubt()) return;
    const std::string fields = draw_fields();
    Fields given(JsonView::trusted(fields));
    Holdings deleted = taken_by(filter());
    for (const auto& [subject, data] : taken_by(Filter::read(given, true))) deleted.erase(subject);
    if (deleted.empty()) return set_up(fields);
    try {
      set_up(fields, dice_.one_in(2) ? std::optional(std::ssize(deleted) - 1) : std::nullopt);
      world_.journal.demand(false, "{} records leave the mirror unasked", deleted.size());
    } catch (const TooManyRecords& refusal) {
      world_.journal.demand(refusal.count == std::ssize(deleted), "{} records would go, and not {}", deleted.size(),
                            refusal.count);
      set_up(fields, refusal.count);
    }
  }

  void reject_a_write() {
    if (world_.is_in_doubt()) return;
    is_rejecting_ = true;
    world_.act("put");
    world_.wait(1s, 1);
    is_rejecting_ = false;
  }

  /// To where it was when this last happened.
  void roll_back() {
    if (is_rest_) return;
    world_.journal.note("the mirror is rolled back");
    std::swap(servers_.rows, former_rows_);
    servers_.is_suspect = true;
  }

  /// With anything owed, it would wait on a clock that only the test moves.
  std::optional<Differences> reconcile(LostRecords lost) {
    if (world_.is_in_doubt() || (box_.has_lacked_room && !is_healed_)) return std::nullopt;
    box_.run_until_idle();
    if (!is_rest_ && box_.view().lane(name).tally.pending > 0) return std::nullopt;
    world_.journal.note("reconcile the mirror, lost={}", static_cast<int>(lost));
    if (lost == LostRecords::remove) given_up_through_ = world_.memory.highest_seq;
    try {
      return box_.engine->reconciler().reconcile(name, true, lost);
    } catch (const Problem& problem) {
      if (!is_rest_ || lost != LostRecords::keep || !problem.is(code::destination_conflict)) throw;
      world_.journal.demand(box_.has_alert("mirror_ahead"), "a reconcile is refused, with no alert");
      return std::nullopt;
    }
  }

  void adopt() {
    const auto rows = servers_.rows;
    const auto found = reconcile(LostRecords::adopt);
    if (!world_.journal.demand(found.has_value(), "the mirror never comes to rest")) return;
    std::int64_t adopted = 0;
    scan_entries(*box_.database(), books_.read_through, [&](const Entry& entry) {
      if (entry.event.is_record("snapshot")) return true;
      const std::string& subject = entry.event.subject.value();
      Written event = world_.begin_event(entry.seq, std::string(entry.event.id()), subject, world_.since_last_read(),
                                         fmt::format("adoption {}", world_.application.new_version()));
      event.is_silent = true;
      if (entry.event.is_record("deleted")) {
        books_.remove(entry.seq, std::move(event));
        return true;
      }
      const Document& row = rows.at(subject);
      const auto erasure = books_.known.erasures.find(subject);
      world_.claim(erasure == books_.known.erasures.end() || erasure->second < row.seq, Stake::anything({}),
                   "{} was erased, and is adopted", subject);
      books_.put(entry.seq, std::move(event), value_of(row.data.value().view()));
      ++adopted;
      return true;
    });
    world_.journal.demand(adopted == found->adopted, "{} were adopted, and not {}", adopted, found->adopted);
    // Only a unique rule refuses a record here.
    world_.journal.demand(
        adopted == found->lost || books_.rules.at("people").is_unique || world_.memory.has_been_harmed,
        "{} of {} were adopted", adopted, found->lost);
    world_.wait(1min, 2);
  }

  Dice& dice_ = world_.dice;
  Box& box_ = world_.box;
  Books& books_ = world_.books;
  MirrorServers& servers_ = box_.mirror_servers;
  /// Two mirrors would be reconciled on two threads, and the seed could not be repeated.
  bool is_there_ =
      std::ranges::all_of(box_.view().mirror_lanes(), [](const LaneState& lane) { return lane.name() == "search"; });
  bool is_rest_ = dice_.one_in(2);
  bool is_away_ = false;
  bool is_rejecting_ = false;
  bool is_healed_ = false;
  Seq given_up_through_{};
  /// What it has held since before a restore, and heard no more of.
  std::set<std::string> from_before_restore_;
  std::map<std::string, Document> former_rows_;
};

const Joins<Mirrors> mirrors("mirrors");

}  // namespace
}  // namespace outboxd::test
