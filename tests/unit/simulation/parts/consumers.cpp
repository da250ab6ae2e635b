// Workers that pull events, and then acknowledge them, fail them, hold on to them or are never heard of again.
#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "base/units.hpp"
#include "delivery/actions/pulls.hpp"
#include "unit/simulation/addressee.hpp"

namespace outboxd::test {
namespace {

const std::string pulled = "pulled";
/// Shorter than the calm with which an outage begins.
constexpr Duration lease_max = 100s;
/// A power cut may leave a lease that no worker has heard of, and so spend an attempt unseen.
constexpr int attempts_max = Addressee::attempts_max + 2;
constexpr int drain_rounds_max = 2000;

class Consumers final : public Part {
 public:
  explicit Consumers(World& world) : Part(world) {
    if (dice_.one_in(3)) return;
    Addressee::Settings settings{.ordering = dice_.one_of({"subject", "subject", "strict", "none"})};
    // An erasure's notice is not delayed, and so would break a strict order.
    if (settings.ordering != "strict" && dice_.one_in(3)) settings.delay = 20s;
    addressee_.emplace(world, pulled, settings);
    fields_ = fmt::format(R"({{"kind":"pull","concurrency":{},"retry":{{"base":"2s","cap":"20s",)"
                          R"("max_attempts":{},"patience":"{}"}},"ordering":"{}"{}}})",
                          concurrency_, attempts_max, dice_.one_of({"0s", "30d"}), settings.ordering,
                          settings.delay ? R"(,"delay":"20s")" : "");
    world_.journal.note("destination {} {}", pulled, fields_);
    box_.destination(pulled, fields_);
  }

  std::vector<Action> actions() override {
    const auto if_there = [this](void (Consumers::*act)()) {
      return [this, act] {
        if (is_there()) (this->*act)();
      };
    };
    return {{"receive", 35, if_there(&Consumers::receive)},
            {"end a lease", 35, if_there(&Consumers::end_a_lease)},
            {"extend a lease", 6, if_there(&Consumers::extend_a_lease)},
            {"discard a lease", 2, if_there(&Consumers::discard_a_lease)},
            {"redrive to workers", 3, if_there(&Consumers::redrive)}};
  }

  void before_stop(Rig::Stop /*how*/) override {
    // Box time may go back at a kill, to before their end.
    for (Hold& hold : holds_) hold.is_certain &= hold.has_ended || now() < hold.until;
  }

  void on_queue_lost() override { doubt_all(); }
  void on_restore(bool /*is_in_place*/) override { doubt_all(); }

  void compare() override {
    if (!addressee_ || is_there()) return;
    world_.claim(false, Stake::anything(world_.books.known.highest_seq), "the destination {} is gone", pulled);
    box_.destination(pulled, fields_);
  }

  bool settle() override {
    if (!is_there()) return true;
    const bool was_quiet = is_quiet();
    box_.controls().resume(pulled);
    redrive();
    drain();
    return was_quiet;
  }

  void judge() override {
    if (!is_there()) return;
    settle();
    world_.wait(2 * lease_max, 3, Rig::Duties::dispatch_alone);
    settle();
    if (world_.journal.demand(is_quiet(), "workers are owed events for good")) addressee_->check_nothing_lost();
    // Nobody asks from here on.
    box_.engine->destinations().remove(pulled);
    // Its alerts clear, and then any that waited for a calm. Each makes an event.
    for (int round = 0; round < 4; ++round) world_.wait(1s, 1);
  }

 private:
  /// What a worker knows of a lease.
  struct Hold {
    LeasedEvent item;
    Instant until;
    bool has_ended = false;
    /// Nothing has happened that may make the box think otherwise.
    bool is_certain = true;
  };

  Instant now() const { return box_.store->clock().now(); }
  Pulls pulls() { return {*box_.store, box_.random, box_.dispatcher()}; }
  bool is_there() { return addressee_ && box_.view().find_lane(pulled); }
  bool is_certain(const Hold& hold) const { return hold.is_certain && !world_.memory.has_been_harmed; }
  bool lasts(const Hold& hold) const { return !hold.has_ended && now() < hold.until; }
  static Send send_of(const LeasedEvent& item) { return {pulled, {Delivery{.event = item.event}}}; }

  void doubt_all() {
    for (Hold& hold : holds_) hold.is_certain = false;
  }

  bool is_quiet() {
    const LaneStatus lane = box_.lane(pulled);
    return lane.tally.pending + lane.tally.delayed + lane.dead == 0;
  }

  Duration any_lease() { return 1ms + dice_.up_to(lease_max - 1ms); }

  void receive() {
    const auto events_max = static_cast<std::size_t>(1 + dice_.below(4));
    take(events_max, any_lease());
  }

  std::size_t take(std::size_t events_max, Duration lease) {
    world_.journal.note("a worker asks for {} for {}", events_max, format_duration(lease));
    const Received received = pulls().receive(pulled, {.events_max = events_max, .lease = lease});
    for (const LeasedEvent& item : received.items) {
      world_.journal.note("  it gets {}, attempt {}", number(item.event->seq), item.attempt);
      addressee_->check(send_of(item));
      check_exclusion(*item.event);
      holds_.push_back({item, now() + lease});
    }
    world_.journal.demand(received.items.size() <= events_max, "a worker got more than it asked for");
    return received.items.size();
  }

  void check_exclusion(const Event& event) {
    const std::string& ordering = addressee_->settings().ordering;
    std::int64_t held = 0;
    for (const Hold& hold : holds_) {
      if (!is_certain(hold) || !lasts(hold)) continue;
      const Event& other = *hold.item.event;
      const bool shares_subject = event.subject && event.subject == other.subject;
      world_.journal.demand(other.seq != event.seq && (ordering == "none" || !shares_subject),
                            "{} is leased while a worker holds {}", number(event.seq), number(other.seq));
      ++held;
    }
    world_.journal.demand(held < concurrency_, "workers hold more than their concurrency");
  }

  /// Mostly one that lasts. Null if there has never been one.
  Hold* choose() {
    std::vector<Hold*> open;
    for (Hold& hold : holds_) {
      if (lasts(hold)) open.push_back(&hold);
    }
    if (!open.empty() && !dice_.one_in(6)) return dice_.among(open);
    return holds_.empty() ? nullptr : &dice_.among(holds_);
  }

  /// Whether the box took the receipt. If `request` throws, nobody knows.
  bool present(Hold& hold, const std::function<ReceiptCount(const Receipts&)>& request) {
    const bool was_certain = is_certain(hold);
    hold.is_certain = false;
    const bool is_live = request({hold.item.receipt}).live == 1;
    world_.journal.demand(!was_certain || is_live == lasts(hold), "the receipt of {} is wrongly {}",
                          number(hold.item.event->seq), is_live ? "taken" : "stale");
    // Only what the box did is on disk, and not what it refused.
    hold.is_certain = is_live || was_certain;
    return is_live;
  }

  void end(Hold& hold, Verdict verdict) {
    world_.journal.note("a worker ends {}: {}", number(hold.item.event->seq), name_of(verdict));
    const auto note = [&] { addressee_->note_answer(send_of(hold.item), verdict, false); };
    try {
      const auto request = [&](const Receipts& receipts) {
        return verdict == Verdict::delivered ? pulls().ack(pulled, receipts)
                                             : pulls().nack(pulled, receipts, "failed", verdict == Verdict::rejected);
      };
      if (!present(hold, request)) return;
    } catch (const Problem&) {
      note();
      throw;
    }
    note();
    hold.has_ended = true;
  }

  void end_a_lease() {
    Hold* hold = choose();
    if (hold == nullptr) return;
    end(*hold, dice_.one_in(2) ? Verdict::delivered : dice_.one_in(4) ? Verdict::rejected : Verdict::failed);
  }

  void extend_a_lease() {
    Hold* hold = choose();
    if (hold == nullptr) return;
    const Duration lease = any_lease();
    world_.journal.note("a worker holds {} for {}", number(hold->item.event->seq), format_duration(lease));
    if (!present(*hold, [&](const Receipts& receipts) { return pulls().extend(pulled, receipts, lease); })) return;
    hold->until = now() + lease;
    hold->has_ended = false;
  }

  void discard_a_lease() {
    const Hold* chosen = choose();
    if (chosen == nullptr) return;
    const std::string id(chosen->item.event->id());
    world_.journal.note("discard {} at {}", number(chosen->item.event->seq), pulled);
    for (const auto& [seq, event] : world_.books.events) {
      if (event.id == id) addressee_->excuse(seq);
    }
    for (Hold& hold : holds_) hold.is_certain &= hold.item.event->id() != id;
    box_.controls().discard({.destination = pulled, .event_ids = {{id}}});
  }

  void redrive() {
    world_.journal.note("redrive {}", pulled);
    box_.engine->resender().redrive({.filter = {pulled}});
  }

  void drain() {
    for (int round = 0; round < drain_rounds_max && !world_.journal.has_fault(); ++round) {
      holds_.clear();
      if (take(100, lease_max) == 0) return;
      for (Hold& hold : holds_) end(hold, Verdict::delivered);
    }
  }

  Dice& dice_ = world_.dice;
  Box& box_ = world_.box;
  std::int64_t concurrency_ = dice_.one_of({2, 5, 1000});
  /// Empty in a seed without workers.
  std::optional<Addressee> addressee_;
  std::string fields_;
  std::vector<Hold> holds_;
};

const Joins<Consumers> consumers("consumers");

}  // namespace
}  // namespace outboxd::test
