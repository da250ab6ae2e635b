#include "delivery/actions/resend.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "delivery/actions/later_versions.hpp"
#include "delivery/progress_saver.hpp"
#include "model/erased.hpp"
#include "store/tables/alerts.hpp"
#include "store/tables/erasures.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/progress.hpp"
#include "store/tables/records.hpp"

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

/// The letter as it is now, unless it has gone meanwhile.
std::optional<StoredDeadLetter> reread(Database& database, const StoredDeadLetter& letter) {
  std::optional<StoredDeadLetter> found;
  scan_dead_letters(database, {}, letter.id, letter.id,
                    [&](StoredDeadLetter now) { return !(found = std::move(now)); });
  return found;
}

}  // namespace

void Resender::walk(const DeadLetterChoice& choice, const std::function<void(const Letters&)>& visit) {
  if (choice.filter.destination) view_.lane(*choice.filter.destination);
  saver_.save_when_due();
  // That does not wait for a save that is under way.
  saver_.save_dead_letters();
  ReadPool& readers = store_.readers();
  for (LetterWalk walk(choice, std::min(choice.last_id, last_dead_letter_id(*readers.for_api()))); !walk.is_over();) {
    const Letters letters = walk.next(*readers.for_api());
    visit(letters);
  }
}

RedriveCounts Resender::redrive(DeadLetterChoice choice) {
  saver_.save_dead_letters();
  // Both walks must meet the same letters.
  choice.last_id = std::min(choice.last_id, last_dead_letter_id(*store_.readers().for_api()));
  LaterVersions later(store_, view_, tracer_);
  if (later.is_needed()) {
    walk(choice, [&](const Letters& letters) {
      for (const StoredDeadLetter& letter : letters) later.add(letter);
    });
  }
  later.read();

  RedriveCounts counts;
  walk(choice, [&](const Letters& letters) {
    later.read_on(*store_.readers().for_api());
    Letters sent;
    Letters retired;
    const auto sort_out = [&](Database& database) {
      later.read_on(database);
      for (const StoredDeadLetter& listed : letters) {
        auto letter = reread(database, listed);
        // An erasure discards its letters itself.
        if (!letter || is_being_erased(database, letter->event)) continue;
        (later.would_overwrite(*letter) ? retired : sent).push_back(std::move(*letter));
      }
    };
    if (choice.dry_run) {
      sort_out(*store_.readers().for_api());
    } else {
      // As part of a save, which also marks what has arrived since, and brings the counts of dead letters up to date.
      saver_.save([&](Transaction& transaction) {
        sort_out(transaction.database());
        for (const StoredDeadLetter& letter : sent) redrive_dead_letter(transaction, letter);
        for (const StoredDeadLetter& letter : retired) discard_dead_letter(transaction, letter, Drop::superseded);
      });
      count_in_metrics(sent, &LaneMetrics::redriven);
      count_in_metrics(retired, &LaneMetrics::discarded);
    }
    counts.redriven += std::ssize(sent);
    counts.superseded += std::ssize(retired);
  });
  if (!choice.dry_run)
    log::info("{} dead letters redriven, and {} retired as superseded", counts.redriven, counts.superseded);
  return counts;
}

bool Resender::is_superseded(const StoredDeadLetter& letter) {
  if (letter.is_superseded || letter.subject.empty()) return letter.is_superseded;
  const auto record = find_sound_record(*store_.readers().for_api(), RecordKey::of_subject(letter.subject));
  const auto last =
      record && record->seq > letter.event ? find_entry(*store_.readers().for_api(), record->seq) : std::nullopt;
  return last && std::ranges::any_of(tracer_.trace(*last), [&](const DeliveryTrace& trace) {
           return trace.destination == letter.destination_name && trace.state == DeliveryState::delivered;
         });
}

void Resender::count_in_metrics(const Letters& letters, std::atomic<std::int64_t> LaneMetrics::*counter) {
  for (const LaneState& lane : view_.state().lanes)
    *lane.metrics.*counter += std::ranges::count(letters, lane.id(), &StoredDeadLetter::destination);
}

std::int64_t Resender::discard_dead_letters(const DeadLetterChoice& choice) {
  std::int64_t count = 0;
  walk(choice, [&](Letters letters) {
    if (!choice.dry_run) {
      // As part of a save, which also brings the lanes' counts of dead letters up to date.
      saver_.save([&](Transaction& transaction) {
        std::erase_if(letters, [&](const StoredDeadLetter& letter) { return !reread(transaction.database(), letter); });
        for (const StoredDeadLetter& letter : letters) discard_dead_letter(transaction, letter);
      });
      count_in_metrics(letters, &LaneMetrics::discarded);
    }
    count += std::ssize(letters);
  });
  if (!choice.dry_run) log::warn("{} dead letters discarded", count);
  return count;
}

std::int64_t Resender::replay(const std::string& name, const ReplayRequest& request) {
  const LaneState lane = view_.lane(name);
  const Destination& destination = lane.destination();
  const Seq last = std::min(request.through, store_.writer().last_seq());
  // Only a save tells SQLite what was dropped.
  if (lane.intake->has_delay()) saver_.save();
  std::int64_t count = 0;
  Seq position = request.after;
  if (request.since) {
    const auto first = first_seq_since(*store_.readers().for_api(), *request.since);
    position = std::max(position, first ? previous(*first) : last);
  }
  while (position < last) {
    std::vector<Seq> events;
    std::size_t read = 0;
    Seq reached = last;
    scan_entries(*store_.readers().for_api(), position, [&](const Entry& entry) {
      if (entry.seq > last) return false;
      const Event& event = entry.event;
      if (!entry.target && destination.filter.takes(event) && !is_withheld(event, destination.traits()) &&
          !is_alert_about(event, name) && (!request.since || event.timestamp() >= *request.since) &&
          (!request.until || event.timestamp() < *request.until)) {
        events.push_back(entry.seq);
      }
      if (++read == chunk_size) reached = entry.seq;
      return read < chunk_size;
    });
    position = reached;
    if (lane.intake->has_delay()) {
      const auto database = store_.readers().for_api();
      std::erase_if(events, [&](Seq event) { return is_by_delay(why_dropped(*database, destination.id, event)); });
    }
    if (!request.dry_run && !events.empty()) {
      store_.writer().write(
          [&](Transaction& transaction) {
            std::erase_if(events, [&](Seq event) {
              return !has_entry(transaction.database(), event) || is_being_erased(transaction.database(), event);
            });
            for (const Seq event : events) transaction.append_again(event, destination.id);
          },
          {.adds_data = true, .weight = events.size()});
    }
    count += std::ssize(events);
  }
  return count;
}

}  // namespace outboxd
