// Mixes writes, verdicts and disasters by a seed, then heals the world and demands that it converges.
// SIMULATION_SEEDS=FIRST-LAST runs other seeds.
#include <fmt/core.h>

#include <set>

#include "backup/restore.hpp"
#include "base/text.hpp"
#include "collections/catalog.hpp"
#include "model/erased.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/rig.hpp"
#include "writes/writes.hpp"

namespace outboxd::test {
namespace {

constexpr int attempts_max = 3;
constexpr Duration delay = 20s;
constexpr Duration expire_after = 40s;
const std::vector<std::string> names{"subject", "strict", "none", "starts", "later", "lasts", "index"};

/// What the test knows of an event.
struct Written {
  std::string subject;
  /// The steady time by which a delay must be over, unless the calendar has been set forward.
  Duration delay_ends;
  /// It made its record low.
  bool starts = false;
  /// Of an update: the version that it replaced.
  std::optional<int> replaced;
  /// After its delay, it is sent only if its record exists.
  bool needs_record = false;
  /// Its record has been deleted since.
  bool may_be_dropped = false;
  /// Its record has been deleted since, or has not been low.
  bool has_lapsed = false;
  bool is_notice = false;
  /// An erasure of its record has been committed.
  bool is_erased = false;
  /// In its data, and in no other version's.
  std::string mark;
};

struct Stored {
  int version;
  bool low;
  /// By steady time.
  Duration written_at;
};

struct Timer {
  int version;
  WallTime due;
};

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed)
      : dice_(seed),
        patient_(seed % 3 != 0),
        rig_({.dispatch = {.sequential = seed % 5 == 0}, .retention = {.events_bytes = 4 * kib}}, false, seed) {
    const auto add = [&](const std::string& name, const std::string& fields) {
      rig_.destination(
          name,
          fmt::format(R"({{"retry":{{"base":"2s","cap":"20s","max_attempts":{},"patience":"{}"}},"cooldown":"10s",)"
                      R"("concurrency":{},"batch_size":{},{}}})",
                      attempts_max, patient_ ? "7d" : "0s", 1 + below(6), 1 + below(2) * below(6), fields));
    };
    for (const char* ordering : {"subject", "strict", "none"}) {
      add(ordering, fmt::format(R"("ordering":"{}")", ordering));
    }
    add("starts", R"("where":{"low":true},"when":"starts_matching","include":["previous"])");
    add("later", fmt::format(R"("delay":"{}")", format_duration(delay)));
    add("lasts", fmt::format(R"("delay":"{}","ordering":"none","where":{{"low":true}},"when":"starts_matching")",
                             format_duration(delay)));
    add("index", R"("kind":"scripted_index")");
    CollectionSettings things;
    things.expire_after = expire_after;
    rig_.store->writer().write([&](Transaction& open) { save_collection(open, "things", &things, false); });
    rig_.receiver.on_send = [this](const Send& send) {
      check_send(send);
      if (outage_) return *outage_ ? rig_.receiver.reply(send, **outage_) : silent_.push_back(send);
      below(4) == 0 && !send.batch.front().document ? rig_.receiver.held.push_back(send) : answer(send);
    };
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      // Anything may be refused while the disk is full.
      const std::string refusal = problem_code([&] { act(); });
      if (refusal != "none" && refusal != "not_found") REQUIRE(refusal == "disk_full");
    }
    heal();
    check_counters();
    check_nothing_lost();
    expire();
    rig_.run_for(1min);
    REQUIRE(records_.empty());
    REQUIRE(rig_.receiver.documents.empty());
    REQUIRE_THAT(faults_, Catch::Equals(std::vector<std::string>()));
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return dice_.next() % limit; }

  void act() {
    const auto roll = below(1000);
    const std::string& name = names[below(names.size())];
    if (roll < 305) return write();
    if (roll < 325) return expire();
    if (roll < 330) return erase();
    if (roll < 340) return wipe(1 + below(6));
    if (roll < 375) return schedule();
    if (roll < 400) return emit_scheduled();
    if (roll < 560) return void(rig_.dispatcher().step());
    if (roll < 680) return answer_a_held_request();
    if (roll < 800) return rig_.run_for(Duration(below(4000)));
    if (roll < 840) return void(rig_.engine->keep_house());
    if (roll < 870) return void(rig_.engine->prune());
    if (roll < 890) return void(rig_.engine->resender().redrive({.filter = {name}}));
    if (roll < 895) return rig_.controls().pause(name);
    if (roll < 925) return rig_.controls().resume(name);
    if (roll < 935) return rig_.controls().retry(name);
    if (roll < 942) return discard(names[below(names.size() - 1)]);
    if (roll < 950) return set_calendar((static_cast<int>(below(800)) - 400) * 24h);
    if (roll < 954) return rig_.disk.set_full(below(2) == 0, below(2) == 0);
    rig_.disk.set_full(false, false);
    if (roll < 958 && patient_) return sit_through_an_outage();
    if (roll < 961) return restore_elsewhere();
    if (roll < 970) return check_traces();
    if (roll < 980) return check_counters();
    roll < 995 ? rig_.restart(static_cast<Rig::Stop>(below(3))) : rig_.lose_queue();
  }

  void set_calendar(Duration jump) {
    rig_.clock.jump_wall(jump);
    if (jump <= 0s) return;
    for (auto& [seq, event] : written_) event.delay_ends = {};
  }

  /// Of the database alone.
  void restore_elsewhere() {
    rig_.stop(Rig::Stop::kill);
    const DataFolder folder{fmt::format("{}/{}", elsewhere_.path(), ++versions_)};
    restore(
        {.source = rig_.folder.path, .folder = folder, .now = rig_.clock.wall(), .prepare = [](Database& /*database*/) {
         }});
    rig_.folder = folder;
    rig_.start();
  }

  /// Longer than the retry budget, with writes and restarts on the way. Only what was on trial as it began may die.
  void sit_through_an_outage() {
    const std::array<std::optional<Verdict>, 3> kinds{Verdict::unavailable, Verdict::failed, std::nullopt};
    outage_ = kinds.at(below(kinds.size()));
    std::ranges::move(std::exchange(rig_.receiver.held, {}), std::back_inserter(silent_));
    rig_.run_for(2min, Rig::Duties::dispatch_alone);
    rig_.run_for(1s);
    const std::int64_t dead_before = count_dead();
    for (int round = 0; round < 3; ++round) {
      // The disk may still count as full.
      problem_code([&] { write(); });
      rig_.run_for(1min, Rig::Duties::dispatch_alone);
      if (below(3) == 0) rig_.restart(static_cast<Rig::Stop>(below(3)));
    }
    REQUIRE(count_dead() <= dead_before);
    outage_.reset();
    silent_.clear();
  }

  std::int64_t count_dead() {
    std::int64_t dead = 0;
    for (const std::string& name : names) dead += rig_.lane(name).dead;
    return dead;
  }

  void write() {
    const std::string subject = "things/" + std::to_string(below(1 + below(12)));
    Written event{subject, rig_.clock.steady() + delay};
    Seq seq{};
    if (below(6) == 0) {
      seq = apply({.verb = Op::Verb::remove, .key = RecordKey::of_subject(subject)}).seq;
      note_gone(subject);
    } else {
      const Stored after{++versions_, below(2) == 0, rig_.clock.steady()};
      event.mark = fmt::format("~mark {}~", after.version);
      const JsonText data = JsonText::parse(
          fmt::format(R"({{"version":{},"low":{},"mark":"{}"}})", after.version, after.low, event.mark));
      seq = apply({.key = RecordKey::of_subject(subject), .data = data.view()}).seq;
      const auto before = records_.find(subject);
      if (before != records_.end()) event.replaced = before->second.version;
      event.starts = after.low && (before == records_.end() || !before->second.low);
      event.needs_record = true;
      records_[subject] = after;
      if (!after.low) note_lapse(subject);
    }
    written_[seq] = event;
    note_expiries();
  }

  void note_lapse(const std::string& subject) {
    for (auto& [seq, earlier] : written_) earlier.has_lapsed |= earlier.needs_record && earlier.subject == subject;
  }

  void note_gone(const std::string& subject) {
    note_lapse(subject);
    records_.erase(subject);
    for (auto& [seq, earlier] : written_) earlier.may_be_dropped |= earlier.needs_record && earlier.subject == subject;
  }

  void expire() {
    rig_.engine->expire();
    note_expiries();
  }

  /// None goes early, whatever the calendar does.
  void note_expiries() {
    for (const auto& [subject, record] : std::map(records_)) {
      if (find_record(*rig_.store->readers().for_api(), RecordKey::of_subject(subject))) continue;
      REQUIRE(rig_.clock.steady() - record.written_at >= expire_after);
      note_gone(subject);
    }
  }

  /// Half the time the request goes no further than its commit.
  void erase() {
    const std::string subject = "things/" + std::to_string(below(6));
    const Seq notice = apply({.verb = Op::Verb::remove, .key = RecordKey::of_subject(subject), .erases = true}).seq;
    note_gone(subject);
    for (auto& [seq, earlier] : written_) {
      if (earlier.subject != subject) continue;
      for (const std::string& name : names) excuse(name, seq);
      if (!earlier.mark.empty()) marks_to_wipe_.insert(earlier.mark);
      earlier.is_erased = true;
    }
    written_[notice] = {.subject = subject, .starts = true, .is_notice = true};
    if (below(2) == 0) rig_.engine->eraser().withdraw_through(notice);
  }

  void wipe(std::uint64_t steps) {
    while (steps-- > 0) rig_.engine->erase();
    if (rig_.count("SELECT count(*) FROM erasures") > 0) return;
    for (const std::string& mark : std::exchange(marks_to_wipe_, {})) {
      REQUIRE_THAT(files_holding(rig_.folder.path, mark), Catch::Equals(std::vector<std::string>()));
    }
  }

  Receipt apply(const Op& op) { return outboxd::write(rig_.store->writer(), {.ops = {op}}).front(); }

  void schedule() {
    const std::string key = "timer" + std::to_string(below(8));
    if (below(4) == 0) {
      const bool cancelled = apply({.verb = Op::Verb::cancel, .scheduled_key = key}).scheduling.value().cancelled;
      REQUIRE(cancelled == (timers_.erase(key) > 0));
      return;
    }
    const Duration wait(below(30'000));
    const JsonText data = JsonText::parse(std::to_string(++versions_));
    apply({.verb = Op::Verb::emit,
           .data = data.view(),
           .type = "timer.rang",
           .subject = key,
           .timing = Timing{.delay = wait},
           .scheduled_key = key});
    timers_[key] = {versions_, rig_.clock.wall() + wait};
  }

  /// Each enters the outbox once, as it was last scheduled, and exactly when it is due.
  void emit_scheduled() {
    const Seq before = rig_.store->writer().last_seq();
    rig_.engine->emit_scheduled();
    std::vector<Event> events;
    scan_entries(*rig_.store->readers().for_api(), before, [&](Entry entry) {
      events.push_back(std::move(entry.event));
      return true;
    });
    for (const Event& event : events) {
      const auto timer = timers_.extract(event.subject.value());
      REQUIRE(!timer.empty());
      REQUIRE(event.data().integer() == timer.mapped().version);
      REQUIRE(event.timestamp() >= timer.mapped().due);
      written_[event.seq] = {timer.key(), rig_.clock.steady() + delay};
    }
    for (const auto& [key, timer] : timers_) REQUIRE(timer.due > rig_.clock.wall());
  }

  static bool must_arrive(const std::string& name, const Written& event) {
    if (name == "lasts") return event.starts && !event.has_lapsed;
    return name == "starts" ? event.starts : name != "later" || !event.may_be_dropped;
  }

  void discard(const std::string& name) {
    if (written_.empty()) return;
    const Seq seq =
        std::prev(written_.end(), 1 + static_cast<int>(below(std::min<std::size_t>(written_.size(), 30))))->first;
    DiscardRequest request{name};
    if (below(2) == 0) {
      request.before = seq;
      for (auto each = written_.begin(); each->first < seq; ++each) excuse(name, each->first);
    } else if (const auto entry = find_entry(*rig_.store->readers().for_api(), seq)) {
      request.event_ids = {{std::string(entry->event.id())}};
      excuse(name, seq);
    } else {
      return;
    }
    rig_.controls().discard(request);
  }

  void excuse(const std::string& name, Seq seq) {
    ended_[name].insert(seq);
    discarded_[name].insert(seq);
  }

  void answer_a_held_request() {
    auto& held = rig_.receiver.held;
    if (held.empty()) return;
    const auto send = std::next(held.begin(), static_cast<int>(below(held.size())));
    answer(*send);
    held.erase(send);
  }

  void answer(const Send& send) {
    auto verdict = below(3) > 0 ? Verdict::delivered : static_cast<Verdict>(below(verdict_names.size()));
    if (verdict == Verdict::gone && below(5) > 0) verdict = Verdict::failed;
    for (const Delivery& delivery : send.batch) {
      const bool alone = send.batch.size() == 1;
      if (delivery.event && (verdict == Verdict::delivered || (alone && verdict == Verdict::rejected))) {
        ended_[send.destination].insert(delivery.event->seq);
      }
    }
    rig_.receiver.reply(send, verdict, Duration(below(3000)));
  }

  /// Nothing is invented, and nothing overtakes an event of its group that could still be owed.
  void check_send(const Send& send) {
    std::set<Seq> ahead_in_batch;
    for (const Delivery& delivery : send.batch) {
      if (!delivery.event) continue;
      const Seq seq = delivery.event->seq;
      if (!written_.contains(seq) || written_.at(seq).subject != delivery.event->subject) {
        faults_.push_back(fmt::format("{} was invented", number(seq)));
        continue;
      }
      if (const char* fault = fault_in(send.destination, *delivery.event)) {
        faults_.push_back(fmt::format("{}: {} {}", send.destination, number(seq), fault));
      }
      for (const auto& [earlier, event] : written_) {
        if (earlier >= seq) break;
        if ((send.destination == "none" || send.destination == "lasts") && !event.is_notice) continue;
        const bool in_the_way = (send.destination == "strict" || event.subject == delivery.event->subject) &&
                                must_arrive(send.destination, event) && !ahead_in_batch.contains(earlier);
        if (in_the_way && !ended_[send.destination].contains(earlier) &&
            lone_tries_[send.destination][earlier] < attempts_max) {
          faults_.push_back(fmt::format("{}: {} overtook {}", send.destination, number(seq), number(earlier)));
        }
      }
      ahead_in_batch.insert(seq);
      if (send.batch.size() == 1) ++lone_tries_[send.destination][seq];
    }
  }

  /// Null if the destination may be sent the event now.
  const char* fault_in(const std::string& name, const Event& sent) const {
    const Written& event = written_.at(sent.seq);
    if (event.is_erased) return "was erased";
    if (event.is_notice != sent.is_erasure() || (event.is_notice && sent.data().text() != "{}")) return "is no notice";
    if ((name == "starts" || name == "lasts") && !event.starts) return "starts no match";
    // The redrive of a dead letter is judged by its record as it is.
    const bool is_first_try = !lone_tries_.contains(name) || !lone_tries_.at(name).contains(sent.seq) ||
                              lone_tries_.at(name).at(sent.seq) == 0;
    if (name == "lasts" && is_first_try && event.has_lapsed) return "has not matched all the while";
    if (sent.json()["previous"]["version"].integer() != (name == "starts" ? event.replaced : std::nullopt)) {
      return "has the wrong old values";
    }
    if ((name == "later" || name == "lasts") && rig_.clock.steady() < event.delay_ends) return "is early";
    if (name == "later" && event.may_be_dropped && (is_first_try || !records_.contains(event.subject)))
      return "outlived its record";
    return nullptr;
  }

  void heal() {
    rig_.disk.set_full(false, false);
    rig_.receiver.answer(Verdict::delivered);
    // Past whatever was scheduled or delayed before the calendar was set back.
    set_calendar(100 * 365 * 24h);
    emit_scheduled();
    // A queue that met a full disk is tried again within this time.
    rig_.run_for(61s);
    wipe(30);
    REQUIRE(marks_to_wipe_.empty());
    for (int round = 0; round < 3; ++round) {
      rig_.run_for(2min);
      for (const std::string& name : names) rig_.controls().resume(name);
      rig_.engine->resender().redrive({});
    }
    rig_.run_for(2min);
  }

  /// None says `delivered` of an event that did not arrive.
  void check_traces() {
    for (const auto& [seq, event] : written_) {
      const auto entry = find_entry(*rig_.store->readers().for_api(), seq);
      if (!entry) continue;
      for (const DeliveryTrace& trace : rig_.engine->tracer().trace(*entry)) {
        if (trace.state != DeliveryState::delivered || trace.destination == "index") continue;
        CAPTURE(trace.destination, seq);
        REQUIRE(std::ranges::count(rig_.receiver.seqs(trace.destination), seq) > 0);
      }
    }
  }

  void check_counters() {
    for (const std::string& name : names) {
      Tally recount;
      bool owes_erased = false;
      for (const OwedDelivery& owed : rig_.view().list_owed({.destination = name, .limit = 1'000'000})) {
        if (owed.trace.state == DeliveryState::delayed) {
          ++recount.delayed;
          continue;
        }
        const Event event = find_entry(*rig_.store->readers().for_api(), owed.entry).value().event;
        recount.pending_bytes += std::ssize(event.body);
        owes_erased = owes_erased || is_erased(event);
        ++recount.pending;
      }
      REQUIRE(rig_.lane(name).tally.pending == recount.pending);
      // An erased event is counted as large as it was, while a mirror is owed it or its last request has not ended.
      if (!owes_erased) REQUIRE(rig_.lane(name).tally.pending_bytes == recount.pending_bytes);
      REQUIRE(rig_.lane(name).tally.delayed == recount.delayed);
    }
    REQUIRE(rig_.count("SELECT count(*) FROM lifetimes") == std::ssize(records_));
    REQUIRE(rig_.count("SELECT count(*) FROM scheduled") == std::ssize(timers_));
    rig_.engine->saver().save();
    std::int64_t heads = 0;
    for (const std::string& name : names) heads += rig_.lane(name).tally.heads;
    REQUIRE(count_dead() == rig_.count("SELECT count(*) FROM dead_letters"));
    REQUIRE(heads == rig_.count("SELECT count(*) FROM heads"));
    REQUIRE(rig_.store->writer().events_bytes() == rig_.count("SELECT sum(bytes) FROM outbox"));
    REQUIRE(rig_.count("SELECT value FROM counters WHERE name = 'records/things'") ==
            rig_.count("SELECT count(*) FROM records"));
  }

  void check_nothing_lost() {
    for (const std::string& name : names) {
      CAPTURE(name);
      REQUIRE(rig_.lane(name).tally.pending == 0);
      REQUIRE(rig_.lane(name).tally.held == 0);
      REQUIRE(rig_.lane(name).tally.delayed == 0);
      REQUIRE(rig_.lane(name).dead == 0);
      if (name == "index") continue;
      for (const Seq seq : rig_.receiver.seqs(name)) discarded_[name].insert(seq);
      for (const auto& [seq, event] : written_) {
        if (must_arrive(name, event) && !discarded_[name].contains(seq)) FAIL(number(seq) << " never arrived");
      }
    }
    std::map<std::string, Seq> records;
    scan_records(*rig_.store->readers().for_api(), {"things"},
                 [&](const Record& record) { return records.emplace("things/" + record.id, record.seq).second; });
    REQUIRE(rig_.receiver.documents == records);
  }

  SeededRandom dice_;
  bool patient_;
  /// How every request is answered during an outage; nothing stands for a hang.
  std::optional<std::optional<Verdict>> outage_;
  TempFolder elsewhere_;
  Rig rig_;
  std::vector<Send> silent_;
  int versions_ = 0;
  std::map<std::string, Stored> records_;
  std::map<std::string, Timer> timers_;
  std::map<Seq, Written> written_;
  std::set<std::string> marks_to_wipe_;
  std::map<std::string, std::set<Seq>> ended_;
  std::map<std::string, std::set<Seq>> discarded_;
  std::map<std::string, std::map<Seq, int>> lone_tries_;
  /// Gathered, since a lane would catch what a sink throws.
  std::vector<std::string> faults_;
};

}  // namespace

TEST_CASE("simulation: nothing lost, nothing invented, order kept, counters true") {
  const char* wanted = std::getenv("SIMULATION_SEEDS");
  const auto ends = split(wanted != nullptr ? wanted : "1-15", '-');
  for (auto seed = parse_integer(ends.front()).value(); seed <= parse_integer(ends.back()).value(); ++seed) {
    INFO("Repeat this with: ./dev simulate " << seed);
    Simulation(static_cast<std::uint64_t>(seed)).run(600);
  }
}

}  // namespace outboxd::test
