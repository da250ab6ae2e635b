// Mixes writes, verdicts and disasters by a seed, then heals the world and demands that it converges.
// SIMULATION_SEEDS=FIRST-LAST runs other seeds.
#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <set>

#include "base/text.hpp"
#include "store/outbox.hpp"
#include "store/records.hpp"
#include "support/rig.hpp"

namespace outboxd::test {
namespace {

constexpr int attempts_max = 3;
const std::vector<std::string> names{"subject", "strict", "none", "index"};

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
    add("index", R"("kind":"scripted_index")");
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
    REQUIRE(faults_.empty());
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return dice_.next() % limit; }

  void act() {
    const auto roll = below(1000);
    const std::string& name = names[below(names.size())];
    if (roll < 400) return write();
    if (roll < 560) return void(rig_.dispatcher().step());
    if (roll < 680) return answer_a_held_request();
    if (roll < 800) return rig_.run_for(Duration(below(4000)));
    if (roll < 840) return void(rig_.engine->keep_house());
    if (roll < 870) return void(rig_.engine->prune());
    if (roll < 890) return void(rig_.engine->resender().redrive({.filter = {name}}));
    if (roll < 895) return rig_.controls().pause(name);
    if (roll < 925) return rig_.controls().resume(name);
    if (roll < 935) return rig_.controls().retry(name);
    if (roll < 942) return discard(names[below(3)]);
    if (roll < 950) return rig_.clock.jump_wall((static_cast<int>(below(800)) - 400) * 24h);
    if (roll < 954) return rig_.disk.set_full(below(2) == 0, below(2) == 0);
    rig_.disk.set_full(false, false);
    if (roll < 958 && patient_) return sit_through_an_outage();
    if (roll < 970) return;
    if (roll < 980) return check_counters();
    roll < 995 ? rig_.restart(static_cast<Rig::Stop>(below(3))) : rig_.lose_queue();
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
    below(6) == 0 ? rig_.remove(subject) : void(rig_.put(subject));
    written_[rig_.store->writer().last_seq()] = subject;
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
      if (!written_.contains(seq) || written_[seq] != delivery.event->subject) {
        faults_.push_back(fmt::format("{} was invented", number(seq)));
      }
      for (const auto& [earlier, subject] : written_) {
        if (earlier >= seq || send.destination == "none") break;
        const bool in_the_way =
            (send.destination == "strict" || subject == delivery.event->subject) && !ahead_in_batch.contains(earlier);
        if (in_the_way && !ended_[send.destination].contains(earlier) &&
            lone_tries_[send.destination][earlier] < attempts_max) {
          faults_.push_back(fmt::format("{}: {} overtook {}", send.destination, number(seq), number(earlier)));
        }
      }
      ahead_in_batch.insert(seq);
      if (send.batch.size() == 1) ++lone_tries_[send.destination][seq];
    }
  }

  void heal() {
    rig_.disk.set_full(false, false);
    rig_.receiver.answer(Verdict::delivered);
    for (int round = 0; round < 3; ++round) {
      rig_.run_for(2min);
      for (const std::string& name : names) rig_.controls().resume(name);
      rig_.engine->resender().redrive({});
    }
    rig_.run_for(2min);
  }

  void check_counters() {
    for (const std::string& name : names) {
      Tally recount;
      for (const OwedDelivery& owed : rig_.dispatcher().list_owed({.destination = name, .limit = 1'000'000})) {
        recount.pending_bytes +=
            std::ssize(find_entry(*rig_.store->readers().for_api(), owed.entry).value().event.body);
        ++recount.pending;
      }
      REQUIRE(rig_.lane(name).tally.pending == recount.pending);
      REQUIRE(rig_.lane(name).tally.pending_bytes == recount.pending_bytes);
    }
    rig_.engine->saver().save();
    std::int64_t heads = 0;
    for (const std::string& name : names) heads += rig_.lane(name).tally.heads;
    REQUIRE(count_dead() == rig_.count("SELECT count(*) FROM dead_letters"));
    REQUIRE(heads == rig_.count("SELECT count(*) FROM held"));
    REQUIRE(rig_.store->writer().events_bytes() == rig_.count("SELECT sum(bytes) FROM outbox"));
    REQUIRE(rig_.count("SELECT value FROM counters WHERE name = 'records/things'") ==
            rig_.count("SELECT count(*) FROM records"));
  }

  void check_nothing_lost() {
    for (const std::string& name : names) {
      CAPTURE(name);
      REQUIRE(rig_.lane(name).tally.pending == 0);
      REQUIRE(rig_.lane(name).tally.held == 0);
      REQUIRE(rig_.lane(name).dead == 0);
      if (name == "index") continue;
      for (const Seq seq : rig_.receiver.seqs(name)) discarded_[name].insert(seq);
      REQUIRE(discarded_[name].size() == written_.size());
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
  Rig rig_;
  std::vector<Send> silent_;
  std::map<Seq, std::string> written_;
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
