#include "admin/resend.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "store/alerts.hpp"
#include "store/outbox.hpp"

namespace outboxd {
namespace {

constexpr std::size_t chunk_size = 500;

using Letters = std::vector<StoredDeadLetter>;

/// Walks the chosen letters a chunk at a time, whatever happens to them meanwhile.
class LetterWalk {
 public:
  LetterWalk(const DeadLetterChoice& choice, std::int64_t last_id) : choice_(choice), last_id_(last_id) {
    if (choice.ids) ids_.insert(choice.ids->begin(), choice.ids->end());
  }

  bool is_over() const { return over_; }

  Letters next(Database& database) {
    Letters letters;
    const auto keep = [&](StoredDeadLetter letter) {
      letters.push_back(std::move(letter));
      return letters.size() < chunk_size;
    };
    if (choice_.ids) {
      for (const std::int64_t id : ids_) scan_dead_letters(database, choice_.filter, id, id, keep);
    } else {
      scan_dead_letters(database, choice_.filter, next_id_, last_id_, keep);
    }
    over_ = choice_.ids || letters.size() < chunk_size;
    if (!over_) next_id_ = letters.back().id + 1;
    return letters;
  }

 private:
  const DeadLetterChoice& choice_;
  std::set<std::int64_t> ids_;
  std::int64_t next_id_ = 0;
  std::int64_t last_id_;
  bool over_ = false;
};

std::int64_t act_on_letters(Dispatcher& dispatcher, const DeadLetterChoice& choice,
                            void (*act)(Transaction&, const StoredDeadLetter&),
                            std::atomic<std::int64_t> LaneMetrics::*counter) {
  if (choice.filter.destination) dispatcher.outlet_of(*choice.filter.destination);
  dispatcher.save_dead_letters();
  ReadPool& readers = dispatcher.store().readers();
  LetterWalk walk(choice, last_dead_letter_id(*readers.for_api()));
  std::int64_t count = 0;
  while (!walk.is_over()) {
    if (choice.dry_run) {
      count += std::ssize(walk.next(*readers.for_api()));
      continue;
    }
    Letters letters;
    // As part of a save, which also brings the lanes' counts of dead letters up to date.
    dispatcher.save([&](Transaction& transaction) {
      letters = walk.next(transaction.database());
      for (const StoredDeadLetter& letter : letters) act(transaction, letter);
    });
    count += std::ssize(letters);
    dispatcher.inspect([&](const Lanes& lanes, Queue* /*queue*/) {
      for (const StoredDeadLetter& letter : letters) {
        if (const Lane* lane = lanes.find(letter.destination)) ++(*lane->metrics().*counter);
      }
    });
  }
  return count;
}

}  // namespace

std::int64_t redrive_dead_letters(Dispatcher& dispatcher, const DeadLetterChoice& choice) {
  const auto count = act_on_letters(dispatcher, choice, redrive_dead_letter, &LaneMetrics::redriven);
  if (!choice.dry_run) log::info("{} dead letters redriven", count);
  return count;
}

std::int64_t discard_dead_letters(Dispatcher& dispatcher, const DeadLetterChoice& choice) {
  const auto count = act_on_letters(dispatcher, choice, discard_dead_letter, &LaneMetrics::discarded);
  if (!choice.dry_run) log::warn("{} dead letters discarded", count);
  return count;
}

std::int64_t replay(Dispatcher& dispatcher, const std::string& name, const ReplayRequest& request) {
  const auto outlet = dispatcher.outlet_of(name);
  const Destination& destination = outlet->destination;
  Store& store = dispatcher.store();
  const Seq last = store.writer().last_seq();
  std::int64_t count = 0;
  for (Seq position = request.after; position < last;) {
    std::vector<Seq> events;
    std::size_t read = 0;
    Seq reached = last;
    scan_entries(*store.readers().for_api(), position, [&](const Entry& entry) {
      if (entry.seq > last) return false;
      const Event& event = entry.event;
      if (!entry.target && destination.filter.takes(event) && !is_alert_about(event, name) &&
          (!request.since || event.timestamp() >= *request.since)) {
        events.push_back(entry.seq);
      }
      if (++read == chunk_size) reached = entry.seq;
      return read < chunk_size;
    });
    position = reached;
    if (!request.dry_run && !events.empty()) {
      store.writer().write(
          [&](Transaction& transaction) {
            std::erase_if(events, [&](Seq event) { return !has_entry(transaction.database(), event); });
            for (const Seq event : events) transaction.append_again(event, destination.id);
          },
          {.adds_data = true, .weight = events.size()});
    }
    count += std::ssize(events);
  }
  return count;
}

}  // namespace outboxd
