// A reader that follows the feed has seen exactly the events of the box's history, or is told to start over.
#include "store/tables/outbox.hpp"
#include "unit/simulation/world.hpp"

namespace outboxd::test {
namespace {

class FeedReader final : public Part {
 public:
  using Part::Part;

  std::vector<Action> actions() override {
    return {{"follow the feed", 20, [this] { follow(); }}};
  }

  void on_restore(bool /*is_in_place*/) override { may_be_told_ = true; }

  void judge() override { follow(); }

 private:
  void follow() {
    // A reader that got past a hole that is not found yet is told by data_lost.
    if (world_.is_in_doubt()) return;
    FeedQuery query{.after = after_};
    try {
      while (scan_feed(*world_.box.database(), query, true, [&](Seq seq, std::string_view body) {
        const JsonView event = JsonView::trusted(body);
        if (!is_own_type(event["type"].string())) seen_[seq] = event["id"].string();
        return true;
      })) {
      }
    } catch (const Problem& problem) {
      if (problem.code.status != 410) throw;
      return start_over(problem);
    }
    world_.journal.note("the feed is read from {} to {}", number(after_), number(query.after));
    after_ = query.after;
    for (const auto& [seq, event] : world_.books.events) {
      if (event.is_silent) continue;
      world_.claim(seen_.contains(seq), Stake::event(seq), "the feed's reader missed {}", number(seq));
    }
    for (const auto& [seq, id] : seen_) {
      const auto event = world_.books.events.find(seq);
      world_.claim(event != world_.books.events.end() && event->second.id == id, Stake::anything(seq),
                   "the feed's reader is not told that {} is no longer part of the history", number(seq));
    }
  }

  /// As if it read the records afresh.
  void start_over(const Problem& problem) {
    world_.journal.note("the feed's reader starts over: {}", problem.what());
    world_.journal.demand(may_be_told_ || world_.memory.has_been_harmed || world_.box.status().pruned_through > after_,
                          "the feed's reader was turned away for no reason: {}", problem.what());
    may_be_told_ = false;
    after_ = world_.box.store->writer().last_seq();
    seen_.clear();
    for (const auto& [seq, event] : world_.books.events) {
      if (!event.is_silent) seen_[seq] = event.id;
    }
  }

  Seq after_{};
  /// Ids by seq.
  std::map<Seq, std::string> seen_;
  bool may_be_told_ = false;
};

const Joins<FeedReader> feed_reader("feed");

}  // namespace
}  // namespace outboxd::test
