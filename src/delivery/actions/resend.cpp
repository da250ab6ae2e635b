#include "delivery/actions/resend.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/log.hpp"
#include "delivery/progress_saver.hpp"
#include "model/erased.hpp"
#include "store/tables/alerts.hpp"
#include "store/tables/erasures.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/progress.hpp"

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
  ReadPool& readers = store_.readers();
  for (LetterWalk walk(choice, std::min(choice.last_id, last_dead_letter_id(*readers.for_api()))); !walk.is_over();) {
    const Letters letters = walk.next(*readers.for_api());
    visit(letters);
  }
}

void Resender::redrive_some(const Letters& letters, bool dry_run, RedriveCounts& counts) {
  const DispatchState state = view_.state();
  std::map<DestinationId, const LaneState*> lanes;
  for (const LaneState& lane : state.lanes) lanes[lane.id()] = &lane;
  const auto can_overwrite = [&](const StoredDeadLetter& letter) {
    return !letter.subject.empty() && lanes.contains(letter.destination) &&
           lanes.at(letter.destination)->intake->replaces_records();
  };
  std::set<std::int64_t> overtaken;
  for (const StoredDeadLetter& letter : letters) {
    if (can_overwrite(letter) && (later_.is_one_owed(letter) || later_.has_one_arrived(letter)))
      overtaken.insert(letter.id);
  }
  // The later versions that the queue had not heard of when it was asked.
  const auto add_unrelayed = [&](Database& database) {
    if (std::ranges::none_of(letters, can_overwrite)) return;
    scan_entries(database, state.cursor, [&](const Entry& entry) {
      for (const StoredDeadLetter& letter : letters) {
        const bool is_later =
            entry.event.about_record && letter.subject == entry.event.subject && letter.event < entry.event.seq;
        if (is_later && can_overwrite(letter) && lanes.at(letter.destination)->intake->takes(entry))
          overtaken.insert(letter.id);
      }
      return true;
    });
  };
  if (dry_run) {
    add_unrelayed(*store_.readers().for_api());
    counts.superseded += std::ssize(overtaken);
    counts.redriven += std::ssize(letters) - std::ssize(overtaken);
    return;
  }
  std::vector<std::pair<DestinationId, Drop>> ends;
  // As part of a save, which also marks what has arrived since, and brings the lanes' counts of dead letters up to
  // date.
  saver_.save([&](Transaction& transaction) {
    Database& database = transaction.database();
    add_unrelayed(database);
    for (const StoredDeadLetter& listed : letters) {
      const auto letter = reread(database, listed);
      if (!letter) continue;
      Drop why = can_overwrite(*letter) && (letter->is_superseded || overtaken.contains(letter->id)) ? Drop::superseded
                                                                                                     : Drop::none;
      if (is_being_erased(database, letter->event)) why = Drop::erased;
      why == Drop::none ? redrive_dead_letter(transaction, *letter) : discard_dead_letter(transaction, *letter, why);
      if (why == Drop::none && can_overwrite(*letter))
        supersede_dead_letters(database, letter->destination, letter->subject, letter->event);
      ends.emplace_back(letter->destination, why);
    }
  });
  for (const auto& [destination, why] : ends) {
    if (why != Drop::erased) ++(why == Drop::none ? counts.redriven : counts.superseded);
    if (!lanes.contains(destination)) continue;
    LaneMetrics& metrics = *lanes.at(destination)->metrics;
    ++(why == Drop::none ? metrics.redriven : metrics.discarded);
  }
}

RedriveCounts Resender::redrive(const DeadLetterChoice& choice) {
  RedriveCounts counts;
  walk(choice, [&](const Letters& letters) { redrive_some(letters, choice.dry_run, counts); });
  if (!choice.dry_run)
    log::info("{} dead letters redriven, and {} retired as superseded", counts.redriven, counts.superseded);
  return counts;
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
      for (const LaneState& lane : view_.state().lanes)
        lane.metrics->discarded += std::ranges::count(letters, lane.id(), &StoredDeadLetter::destination);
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
  if (lane.intake->has_delay()) saver_.save_when_due();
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
