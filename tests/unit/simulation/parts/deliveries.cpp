// Destinations that answer in every way, an operator who steers them, and what the box says of both.
#include <algorithm>

#include "delivery/backfill.hpp"
#include "model/erased.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"
#include "unit/simulation/addressee.hpp"

namespace outboxd::test {
namespace {

const std::string mirror = "index";

class Deliveries final : public Part {
 public:
  explicit Deliveries(World& world) : Part(world) {
    const auto delay = dice_.one_of<Duration>({20s, 20s, 8h});
    const std::map<std::string, Addressee::Settings> choices{
        {"subject", {}},
        {"strict", {.ordering = "strict"}},
        {"none", {.ordering = "none"}},
        {"replaces", {.replaces = true}},
        {"starts", {.takes_starts = true, .shows_previous = true}},
        {"later", {.delay = delay}},
        {"lasts", {.ordering = "none", .takes_starts = true, .delay = delay}}};
    for (auto count = 1 + dice_.below(4); count > 0; --count) {
      const auto& [name, settings] = dice_.among(choices);
      if (addressees_.try_emplace(name, world, name, settings).second) add(name, settings.fields());
    }
    if (dice_.one_in(2)) add(mirror, R"("kind":"scripted_index")");
    box_.receiver.on_send = [this](const Send& send) { receive(send); };
  }

  std::vector<Action> actions() override {
    const auto on_any = [this](const char* verb, void (Controls::*control)(const std::string&)) {
      return [this, verb, control] {
        const std::string& name = dice_.among(fields_).first;
        world_.journal.note("{} {}", verb, name);
        (box_.controls().*control)(name);
      };
    };
    return {{"dispatch", 70, [this] { dispatch(); }},           {"answer", 50, [this] { answer_a_held_request(); }},
            {"keep house", 20, [this] { keep_house(); }},       {"redrive", 15, [this] { redrive(); }},
            {"pause", 3, on_any("pause", &Controls::pause)},    {"resume", 12, on_any("resume", &Controls::resume)},
            {"retry", 6, on_any("retry", &Controls::retry)},    {"discard", 4, [this] { discard(); }},
            {"outage", 2, [this] { sit_through_an_outage(); }}, {"check traces", 4, [this] { check_traces(); }},
            {"check counts", 5, [this] { check_counts(); }},    {"backfill", 3, [this] { backfill_search(); }}};
  }

  void compare() override {
    for (const auto& [name, fields] : fields_) {
      const bool is_there = box_.view().find_lane(name).has_value();
      world_.claim(is_there, Stake::anything(world_.books.known.highest_seq), "the destination {} is gone", name);
      if (is_there) continue;
      box_.destination(name, fields);
      // A new mirror is taken to be empty.
      LaneSteering(box_.dispatcher()).ask_for_reconcile(box_.view().lane(name).id());
      // An operator's reconcile is on the disk when it returns.
      box_.engine->saver().save();
    }
  }

  void heal() override {
    is_healed_ = true;
    while (!box_.receiver.held.empty()) answer_a_held_request();
  }

  bool settle() override {
    const auto is_paused = [&](const auto& each) { return !box_.view().lane(each.first).paused.empty(); };
    if (is_quiet() && std::ranges::none_of(fields_, is_paused)) return true;
    for (const auto& [name, fields] : fields_) box_.controls().resume(name);
    box_.engine->resender().redrive({});
    world_.wait(1min, 2);
    return is_quiet();
  }

  void judge() override {
    // Whatever was lost, the box goes on.
    world_.application.send({{{.subject = "fresh/1", .value = {world_.application.new_version()}}}});
    world_.wait(9h, 2);
    if (!world_.journal.demand(is_quiet(), "deliveries are owed for good")) return;
    for (auto& [name, addressee] : addressees_) addressee.check_nothing_lost();
    check_traces();
    check_counts();
    std::map<std::string, Seq> records;
    for (const auto& [subject, stored] : world_.books.records) records[subject] = world_.books.version_of(subject);
    std::vector<std::pair<std::string, Seq>> differences;
    std::ranges::set_symmetric_difference(box_.receiver.documents, records, std::back_inserter(differences));
    if (fields_.contains(mirror) && !differences.empty()) {
      world_.journal.demand(false, "the mirror and the records differ in {}", differences.front().first);
    }
    if (!box_.view().find_lane("search")) return;
    const auto found = box_.search("mark");
    std::set<std::string> differing(found.begin(), found.end());
    for (const auto& [subject, version] : records) {
      if (differing.erase(subject) == 0) differing.insert(subject);
    }
    if (!differing.empty()) world_.journal.demand(false, "search and the records differ in {}", *differing.begin());
  }

 private:
  void add(const std::string& name, const std::string& fields) {
    const auto concurrency = 1 + dice_.below(6);
    const auto batch_size = dice_.one_in(2) ? 1 : 1 + dice_.below(6);
    fields_[name] = fmt::format(R"({{"retry":{{"base":"2s","cap":"20s","max_attempts":{},"patience":"{}"}},)"
                                R"("cooldown":"10s","concurrency":{},"batch_size":{},{}}})",
                                Addressee::attempts_max, is_patient_ ? "30d" : "0s", concurrency, batch_size, fields);
    world_.journal.note("destination {} {}", name, fields_[name]);
    box_.destination(name, fields_[name]);
  }

  Addressee* addressee_of(const Send& send) {
    const auto found = addressees_.find(send.destination);
    return found == addressees_.end() ? nullptr : &found->second;
  }

  void receive(const Send& send) {
    Addressee* addressee = addressee_of(send);
    if (addressee != nullptr) addressee->check(send);
    if (outage_) return *outage_ ? reply(send, **outage_) : silent_.push_back(send);
    if (addressee == nullptr || is_healed_ || !dice_.one_in(4)) return answer(send);
    note(send, "held");
    box_.receiver.held.push_back(send);
  }

  void answer(const Send& send) {
    auto verdict = is_healed_ || !dice_.one_in(faults_one_in_)
                       ? Verdict::delivered
                       : static_cast<Verdict>(dice_.below(std::ssize(verdict_names)));
    if (verdict == Verdict::gone && !dice_.one_in(5)) verdict = dice_.one_of({Verdict::failed, Verdict::rejected});
    reply(send, verdict);
  }

  void reply(const Send& send, Verdict verdict) {
    note(send, name_of(verdict));
    if (Addressee* addressee = addressee_of(send))
      addressee->note_answer(send, verdict, send.at < box_.store->clock().now());
    box_.receiver.reply(send, verdict, dice_.up_to(3s));
  }

  void note(const Send& send, std::string_view fate) {
    std::string seqs;
    for (const Delivery& each : send.batch) {
      seqs += each.event ? fmt::format(" {}", number(each.event->seq)) : ' ' + each.document->key.subject();
    }
    world_.journal.note("  {} gets{}: {}", send.destination, seqs, fate);
  }

  void answer_a_held_request() {
    auto& held = box_.receiver.held;
    if (held.empty()) return;
    const auto send = std::next(held.begin(), dice_.below(std::ssize(held)));
    answer(*send);
    held.erase(send);
  }

  void dispatch() {
    world_.journal.note("dispatch");
    // The built-in index answers from a thread of its own, so a lone step would race with it.
    box_.view().find_lane("search") ? box_.run_until_idle() : box_.dispatcher().step();
  }

  void keep_house() {
    world_.journal.note("keep house");
    box_.engine->keep_house();
  }

  void redrive() {
    const std::string& name = dice_.among(fields_).first;
    world_.journal.note("redrive {}", name);
    box_.engine->resender().redrive({.filter = {name}});
  }

  void backfill_search() {
    const auto lane = box_.view().find_lane("search");
    if (!lane) return;
    world_.journal.note("backfill search");
    box_.store->writer().write(
        [&](Transaction& transaction) { begin_backfill(transaction, lane->destination(), seq_max); });
  }

  void discard() {
    const auto& events = world_.books.events;
    if (events.empty()) return;
    auto& [name, addressee] = dice_.among(addressees_);
    const auto chosen = std::prev(events.end(), 1 + dice_.below(std::min<std::int64_t>(std::ssize(events), 30)));
    DiscardRequest request{name};
    if (dice_.one_in(2)) {
      request.before = chosen->first;
      for (auto each = events.begin(); each != chosen; ++each) addressee.excuse(each->first);
    } else {
      request.event_ids = {{chosen->second.id}};
      for (const auto& [seq, event] : events) {
        if (event.id == chosen->second.id) addressee.excuse(seq);
      }
    }
    world_.journal.note("discard {}{} at {}", request.event_ids ? "" : "all before ", number(chosen->first), name);
    box_.controls().discard(request);
  }

  /// Longer than the retry budget, with writes and restarts on the way. Only what was on trial as it began may die.
  void sit_through_an_outage() {
    if (!is_patient_ || world_.is_in_doubt() || box_.has_lacked_room) return;
    world_.journal.note("an outage begins");
    outage_ = dice_.one_of<std::optional<Verdict>>({Verdict::unavailable, Verdict::failed, std::nullopt});
    std::ranges::move(std::exchange(box_.receiver.held, {}), std::back_inserter(silent_));
    world_.wait(2min, 6, Rig::Duties::dispatch_alone);
    world_.wait(1s, 1);
    const std::int64_t dead_before = count_dead();
    for (int round = 0; round < 2; ++round) {
      world_.act("put");
      world_.wait(1min, 5, Rig::Duties::dispatch_alone);
      if (dice_.one_in(3)) world_.restart(world_.any_stop());
    }
    world_.journal.demand(count_dead() <= dead_before, "an outage made a dead letter");
    outage_.reset();
    silent_.clear();
  }

  std::int64_t count_dead() {
    std::int64_t dead = 0;
    for (const LaneStatus& lane : box_.status().lanes) dead += lane.dead;
    return dead;
  }

  bool is_quiet() {
    const Status status = box_.status();
    return status.unfanned == 0 && std::ranges::all_of(status.lanes, [](const LaneStatus& lane) {
             return lane.tally.pending + lane.tally.held + lane.tally.delayed + lane.dead == 0 && !lane.reconciling;
           });
  }

  void check_traces() {
    for (const auto& [seq, event] : world_.books.events) {
      const auto entry = event.is_silent ? std::nullopt : find_entry(*box_.database(), seq);
      if (!entry) continue;
      for (const DeliveryTrace& trace : box_.engine->tracer().trace(*entry)) {
        const auto addressee = addressees_.find(trace.destination);
        if (addressee != addressees_.end() && !world_.is_in_doubt()) addressee->second.check_trace(seq, trace);
      }
    }
  }

  void check_counts() {
    if (world_.is_in_doubt()) return;
    box_.run_until_idle();
    for (const auto& [name, fields] : fields_) check_tally(name);
    box_.engine->saver().save();
    std::int64_t heads = 0;
    for (const LaneStatus& lane : box_.status().lanes) heads += lane.tally.heads;
    const auto check = [&](std::int64_t counted, const char* sql) {
      world_.journal.demand(counted == box_.count(sql), "{} is counted for: {}", counted, sql);
    };
    check(count_dead(), "SELECT count(*) FROM dead_letters");
    check(heads, "SELECT count(*) FROM heads");
    check(box_.store->writer().events_bytes(), "SELECT sum(bytes) FROM outbox");
    check(std::ssize(world_.books.timers), "SELECT count(*) FROM scheduled WHERE repeat IS NULL");
    check(std::ssize(world_.books.records), "SELECT count(*) FROM records");
    std::int64_t records = 0;
    for (const Collection& each : list_collections(*box_.store->readers().for_api())) records += each.records;
    check(records, "SELECT count(*) FROM records");
  }

  void check_tally(const std::string& name) {
    Tally recount;
    bool owes_erased = false;
    for (const OwedDelivery& owed : box_.view().list_owed({.destination = name, .limit = 1'000'000})) {
      if (owed.trace.state == DeliveryState::delayed) {
        ++recount.delayed;
        check_not_late(name, owed.entry);
        continue;
      }
      const Event event = find_entry(*box_.database(), owed.entry).value().event;
      recount.pending_bytes += std::ssize(event.body);
      owes_erased = owes_erased || is_erased(event);
      ++recount.pending;
    }
    const Tally tally = box_.lane(name).tally;
    // An erased event is counted as large as it was, while a mirror is owed it or its last request has not ended.
    world_.journal.demand(tally.pending == recount.pending && tally.delayed == recount.delayed &&
                              (owes_erased || tally.pending_bytes == recount.pending_bytes),
                          "{} counts {} pending in {} bytes and {} delayed, but has {} in {} and {}", name,
                          tally.pending, tally.pending_bytes, tally.delayed, recount.pending, recount.pending_bytes,
                          recount.delayed);
  }

  void check_not_late(const std::string& name, Seq seq) {
    const auto event = world_.books.events.find(seq);
    if (event == world_.books.events.end() || box_.has_lacked_room) return;
    // No lane gets a turn while another has a request in flight.
    if (box_.settings.dispatch.sequential && std::ranges::any_of(box_.status().lanes, &LaneStatus::in_flight)) return;
    const Duration delay = addressees_.at(name).settings().delay.value();
    world_.journal.demand(!world_.calendar.must_have_passed(event->second.born.latest, delay),
                          "{}: {} is still delayed", name, number(seq));
  }

  Dice& dice_ = world_.dice;
  Box& box_ = world_.box;
  bool is_patient_ = !dice_.one_in(3);
  int faults_one_in_ = dice_.one_of({2, 3, 3, 10});
  /// Of each destination, as JSON.
  std::map<std::string, std::string> fields_;
  std::map<std::string, Addressee> addressees_;
  /// How every request is answered during an outage; nothing stands for a hang.
  std::optional<std::optional<Verdict>> outage_;
  std::vector<Send> silent_;
  bool is_healed_ = false;
};

const Joins<Deliveries> deliveries("deliveries");

}  // namespace
}  // namespace outboxd::test
