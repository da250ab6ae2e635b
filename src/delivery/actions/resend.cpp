#include "delivery/actions/resend.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "delivery/progress_saver.hpp"
#include "model/erased.hpp"
#include "store/tables/alerts.hpp"
#include "store/tables/outbox.hpp"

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
      for (const std::int64_t id : ids_) scan_dead_letters(database, choice_.filter, id, std::min(id, last_id_), keep);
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

}  // namespace

std::int64_t Resender::act_on_letters(const DeadLetterChoice& choice,
                                      void (*act)(Transaction&, const StoredDeadLetter&),
                                      std::atomic<std::int64_t> LaneMetrics::*counter) {
  if (choice.filter.destination) view_.lane(*choice.filter.destination);
  saver_.save_dead_letters();
  ReadPool& readers = store_.readers();
  LetterWalk walk(choice, std::min(choice.last_id, last_dead_letter_id(*readers.for_api())));
  std::int64_t count = 0;
  while (!walk.is_over()) {
    if (choice.dry_run) {
      count += std::ssize(walk.next(*readers.for_api()));
      continue;
    }
    Letters letters;
    // As part of a save, which also brings the lanes' counts of dead letters up to date.
    saver_.save([&](Transaction& transaction) {
      letters = walk.next(transaction.database());
      for (const StoredDeadLetter& letter : letters) act(transaction, letter);
    });
    count += std::ssize(letters);
    for (const LaneState& lane : view_.state().lanes) {
      *lane.metrics.*counter += std::ranges::count(letters, lane.id(), &StoredDeadLetter::destination);
    }
  }
  return count;
}

std::int64_t Resender::redrive(const DeadLetterChoice& choice) {
  const auto count = act_on_letters(choice, redrive_dead_letter, &LaneMetrics::redriven);
  if (!choice.dry_run) log::info("{} dead letters redriven", count);
  return count;
}

std::int64_t Resender::discard_dead_letters(const DeadLetterChoice& choice) {
  const auto count = act_on_letters(choice, discard_dead_letter, &LaneMetrics::discarded);
  if (!choice.dry_run) log::warn("{} dead letters discarded", count);
  return count;
}

std::int64_t Resender::replay(const std::string& name, const ReplayRequest& request) {
  const LaneState lane = view_.lane(name);
  const Destination& destination = lane.destination();
  const Seq last = std::min(request.through, store_.writer().last_seq());
  std::int64_t count = 0;
  for (Seq position = request.after; position < last;) {
    std::vector<Seq> events;
    std::size_t read = 0;
    Seq reached = last;
    scan_entries(*store_.readers().for_api(), position, [&](const Entry& entry) {
      if (entry.seq > last) return false;
      const Event& event = entry.event;
      if (!entry.target && destination.filter.takes(event) && !is_withheld(event, destination.traits()) &&
          !is_alert_about(event, name) && (!request.since || event.timestamp() >= *request.since)) {
        events.push_back(entry.seq);
      }
      if (++read == chunk_size) reached = entry.seq;
      return read < chunk_size;
    });
    position = reached;
    if (!request.dry_run && !events.empty()) {
      store_.writer().write(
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
