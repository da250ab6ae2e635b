#include "sources/outboxd/follower.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "collections/followed.hpp"
#include "sources/arrivals.hpp"
#include "store/box_marks.hpp"
#include "store/tables/records.hpp"

namespace outboxd::follow {
namespace {

/// The owner's other collections move the position too. That alone is worth a commit only after so many entries.
constexpr std::int64_t unsaved_entries_max = 20'000;
/// A commit's weight, as `WriteRules` counts it.
constexpr std::size_t bytes_of_a_row = 256;
constexpr const char* replaced_alert = "source_replaced";

}  // namespace

Follower::Follower(const InletContext& context, const Reach& reach, std::size_t batch_bytes)
    : name_(context.name),
      store_(context.store),
      arrivals_(context.arrivals),
      collections_(Fields(context.settings).strings("collections").value()),
      where_(context.settings["where"]),
      every_(Fields(context.settings).duration("every").value()),
      batch_bytes_(batch_bytes),
      owner_(reach(context, stopping_)) {}

Draft Follower::draft(const Message& /*message*/) const {
  throw Problem(code::invalid_field, "A source that follows another box takes no messages");
}

void Follower::write_status(JsonWriter& out) const {
  const WallTime caught_up_at = caught_up_at_;
  out.field("comparing", is_comparing_.load());
  out.field("caught_up_at", caught_up_at == WallTime() ? std::nullopt : std::optional(caught_up_at));
}

Duration Follower::run_once() {
  if (!saved_) load();
  if (owes_commit_) commit();
  const bool has_more = mending_ ? mend() : follow();
  is_comparing_ = mending_.has_value();
  const bool has_moved = has_mended_ || number(reached_.seq) - number(saved_.value().seq) >= unsaved_entries_max;
  if (batch_.bytes() >= batch_bytes_ || (!has_more && (!batch_.empty() || has_moved))) commit();
  arrivals_.note_working();
  arrivals_.set_alert(replaced_alert, std::nullopt);
  if (has_more) return 0ms;
  caught_up_at_ = store_.clock().wall();
  return every_;
}

void Follower::load() {
  reached_ = Position::parse(arrivals_.state(*store_.readers().for_worker()));
  saved_ = reached_;
  if (reached_.collections != collections_ || reached_.where != where_.text()) reached_.cursor.clear();
}

void Follower::start_over() {
  mending_.reset();
  batch_ = {};
  has_mended_ = false;
  saved_.reset();
}

bool Follower::mend() try {
  Mending& mending = mending_.value();
  mending.step(batch_);
  has_mended_ = mending.is_done();
  if (has_mended_) mending_.reset();
  return true;
} catch (const OtherOwner&) {
  start_over();
  throw;
}

bool Follower::follow() {
  std::string epoch = epoch_of(*store_.readers().for_worker());
  Changes answer = owner_->changes({collections_, where_, epoch == reached_.epoch ? reached_.cursor : ""});
  // Two boxes that begin to follow each other at once see the loop in their next answers.
  if (note_upstream(answer)) return true;
  if (!answer.is_whole || answer.sender.box != reached_.box) {
    begin_mending(answer, std::move(epoch));
    return true;
  }
  for (Change& change : answer.changes) {
    if (std::ranges::count(collections_, change.collection) > 0) batch_.add(std::move(change));
  }
  reached_.cursor = std::move(answer.cursor);
  reached_.seq = answer.seq;
  return answer.has_more;
}

bool Follower::note_upstream(const Changes& answer) {
  bool is_news = false;
  for (const auto& [collection, boxes] : answer.upstream) {
    if (std::ranges::count(collections_, collection) == 0) continue;
    if (std::ranges::count(boxes, box_mark(store_)) > 0) {
      throw std::runtime_error(fmt::format(
          "That would be a loop: the other box has its {} from this one, or is this one. A box that was made from "
          "the other's backup needs a source name of its own",
          collection));
    }
    if (boxes == upstream_of(*store_.readers().for_worker(), collection)) continue;
    is_news = true;
    store_.writer().write(
        [&, name = collection, path = boxes](Transaction& transaction) { set_upstream(transaction, name, path); });
  }
  return is_news;
}

void Follower::begin_mending(const Changes& answer, std::string epoch) {
  start_over();
  load();
  refuse_to_wipe(answer);
  Position& saved = saved_.value();
  if (saved.box != answer.sender.box) saved = {};
  reached_ = {answer.sender.box, collections_, where_.text(), answer.cursor, answer.seq, std::move(epoch)};
  mending_.emplace(store_, *owner_, Mending::Plan{name_, collections_, where_, answer.sender, saved.seq});
}

void Follower::refuse_to_wipe(const Changes& answer) {
  const Position& saved = saved_.value();
  const auto refuse = [&](const std::string& why) {
    arrivals_.set_alert(replaced_alert, fmt::format("{}: {}", name_, why));
    throw std::runtime_error(why);
  };
  for (const std::string& collection : collections_) {
    if (!has_records(*store_.readers().for_worker(), collection)) continue;
    if (!saved.box.empty() && saved.box != answer.sender.box) {
      refuse(
          "Another box answers than the one that was followed so far, so nothing is changed. Restore that one, or "
          "delete this source and make it again to follow the new one");
    }
    if (std::ranges::count(saved.collections, collection) == 0 && std::ranges::count(answer.empty, collection) > 0) {
      refuse(
          fmt::format("The other box has no records in {} while this one has, so nothing is changed until it has some",
                      collection));
    }
  }
}

void Follower::commit() {
  Position position = reached_;
  if (mending_) {
    position.cursor.clear();
    position.seq = saved_.value().seq;
  }
  owes_commit_ = true;
  const auto work = [&](Transaction& transaction) {
    const std::int64_t changed = batch_.apply(transaction, name_);
    arrivals_.save_state(transaction, position.text());
    return changed;
  };
  arrivals_.commit(work, {.adds_data = true, .weight = 1 + batch_.bytes() / bytes_of_a_row});
  owes_commit_ = false;
  has_mended_ = false;
  batch_ = {};
  saved_ = std::move(position);
}

}  // namespace outboxd::follow
