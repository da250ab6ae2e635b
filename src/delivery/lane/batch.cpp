#include "delivery/lane/batch.hpp"

#include <algorithm>

#include "delivery/lane/document_reader.hpp"
#include "delivery/lane/erasure_order.hpp"
#include "delivery/lane/payloads.hpp"
#include "model/mirror.hpp"

namespace outboxd {
namespace {

using Pick = Health::Pick;

/// Other lanes get their turn after this many.
constexpr std::size_t dropped_max = 256;

std::size_t bytes_of(const Delivery& delivery) {
  if (delivery.event) return delivery.event->body.size();
  return delivery.document->key.id.size() + (delivery.document->data ? delivery.document->data->text().size() : 0);
}

SubjectMark subject_of(const Delivery& delivery) {
  if (!delivery.event) return mark_of(delivery.document->key.subject());
  return delivery.event->subject ? mark_of(*delivery.event->subject) : SubjectMark{};
}

Claim* take_never_tried(Backlog& backlog) {
  Claim* claim = backlog.take_ready();
  return claim != nullptr ? claim : backlog.take_fresh();
}

Claim* take_retry(Backlog& backlog, const BatchRules& rules) {
  Claim* claim = rules.evidence ? backlog.take_held(*rules.evidence) : nullptr;
  if (claim == nullptr) claim = backlog.take_due(rules.now);
  return claim != nullptr ? claim : backlog.take_woken();
}

Claim* take_first(Backlog& backlog, const BatchRules& rules) {
  const Health& health = rules.health;
  const Pick pick = rules.pick;
  Claim* claim = nullptr;
  // Only a delivery that is accepted can show a held one up, so held ones must not use up a rate limit before it.
  if (pick == Pick::any && backlog.tally().held > 0 && !rules.evidence) claim = take_never_tried(backlog);
  if (pick == Pick::any && claim == nullptr) claim = take_retry(backlog, rules);
  if (pick == Pick::newest) claim = backlog.take_newest();
  if (pick == Pick::scout) claim = backlog.take_group(health.scout());
  if (claim == nullptr) claim = take_never_tried(backlog);
  if (claim != nullptr || pick == Pick::any || backlog.has_fresh()) return claim;
  // A probe goes whether it is due or not, as it spends nothing while the destination stays away.
  const bool is_probe = pick != Pick::never_tried_first && health.state() == Health::State::failing;
  return is_probe ? backlog.take_due(never) : take_retry(backlog, rules);
}

class Assembly {
 public:
  Assembly(Backlog& backlog, const ConfiguredSink& target, Loader& loader, const BatchRules& rules,
           std::size_t size_max)
      : backlog_(backlog),
        target_(target),
        payloads_(Payloads::of(target.destination)),
        loader_(loader),
        delay_(rules.delay),
        erasures_(rules.erasures),
        size_max_(size_max),
        bytes_max_(rules.bytes_max) {}

  bool has_room() const {
    return batch_.bytes_refused == 0 && batch_.items.size() < size_max_ && batch_.bytes < target_.shape.batch_bytes &&
           batch_.dropped + postponed_.size() < dropped_max;
  }

  /// False if it can't be loaded, or was split from a batch and this one is too large for it already.
  bool add(Claim& claim) {
    batch_.claims.push_back(&claim);
    const Owed& owed = claim.run.front();
    Delivery delivery = payloads_.load(loader_, target_.destination, owed);
    if (const Drop why = why_not(owed, delivery); why != Drop::none) {
      batch_.claims.pop_back();
      backlog_.drop(claim, why);
      ++batch_.dropped;
      return true;
    }
    if (const auto obstacle = obstacle_to(owed, delivery)) {
      batch_.claims.pop_back();
      postponed_.emplace_back(&claim, *obstacle);
      return true;
    }
    if (claim.head.batch_max > 0) size_max_ = std::min(size_max_, static_cast<std::size_t>(claim.head.batch_max));
    if (has_room() && take_in(claim, owed, std::move(delivery))) return true;
    batch_.claims.pop_back();
    backlog_.put_back(claim);
    return false;
  }

  void fill_with_followers() {
    for (Claim* claim : batch_.claims) {
      if (!has_room()) return;
      payloads_.extend(backlog_, *claim, size_max_ - batch_.items.size());
      std::size_t loaded = 1;
      for (; loaded < claim->run.size() && has_room(); ++loaded) {
        // One that cannot go waits until it is the head.
        const Owed& owed = claim->run[loaded];
        Delivery delivery = payloads_.load(loader_, target_.destination, owed);
        if (why_not(owed, delivery) != Drop::none || obstacle_to(owed, delivery)) break;
        if (!take_in(*claim, owed, std::move(delivery))) break;
      }
      claim->run.resize(loaded);
    }
  }

  void undo() {
    put_back(backlog_, batch_);
    for (const auto& [claim, obstacle] : postponed_) backlog_.put_back(*claim);
  }

  Batch take() {
    // Only now, since a probe would take a waiting group again at once.
    for (const auto& [claim, obstacle] : postponed_) backlog_.postpone(*claim, obstacle.entry, obstacle.until);
    std::ranges::sort(batch_.items, {}, &Batch::Item::seq);
    if (has_room() && !met_other_key_ && batch_.bytes > 0) {
      const std::size_t by_bytes = (target_.shape.batch_bytes - batch_.bytes) * batch_.items.size() / batch_.bytes + 1;
      batch_.room = std::min(size_max_ - batch_.items.size(), by_bytes);
    }
    return std::move(batch_);
  }

 private:
  Drop why_not(const Owed& owed, const Delivery& delivery) {
    if (!delivery.event && !delivery.document) return Drop::record_gone;
    if (delivery.event && erasures_.forbids(*delivery.event, loader_)) return Drop::erased;
    if (delivery.document && may_overwrite_lost(owed, *delivery.document)) return Drop::record_gone;
    return delay_.recheck(loader_, owed);
  }

  /// A mirror that cannot be listed compares no versions. The reconcile that ends `mirror_ahead` sends the record.
  bool may_overwrite_lost(const Owed& owed, const Document& document) {
    const Mirror* mirror = target_.sink->mirror();
    return loader_.documents && mirror != nullptr && !mirror->can_list() &&
           loader_.documents->may_be_superseded(document, owed.seq);
  }

  std::optional<ErasureOrder::Obstacle> obstacle_to(const Owed& owed, const Delivery& delivery) const {
    return delivery.event ? erasures_.obstacle_to(owed, *delivery.event) : std::nullopt;
  }

  /// False if it is over the budget, or cannot share a request with the others.
  bool take_in(Claim& claim, const Owed& owed, Delivery delivery) {
    if (size_max_ > 1 && !joins(target_.sink->batch_key(delivery))) return false;
    if (owed.seq == claim.head.seq && !claim.head.sink_state.empty()) delivery.sink_state = claim.head.sink_state;
    const std::size_t bytes = bytes_of(delivery);
    if (batch_.bytes + bytes > bytes_max_) {
      batch_.bytes_refused = bytes;
      return false;
    }
    batch_.bytes += bytes;
    batch_.has_content = batch_.has_content || delivery.event || delivery.document->data;
    batch_.items.push_back(
        {&claim, owed.seq, subject_of(delivery), delay_.due_since(owed), delivery.sink_state, std::move(delivery)});
    return true;
  }

  bool joins(const std::string& key) {
    if (batch_.items.empty()) key_ = key;
    met_other_key_ = met_other_key_ || key != key_;
    return key == key_;
  }

  Backlog& backlog_;
  const ConfiguredSink& target_;
  const Payloads& payloads_;
  Loader& loader_;
  const Delay& delay_;
  const ErasureOrder& erasures_;
  std::size_t size_max_;
  std::size_t bytes_max_;
  Batch batch_;
  std::vector<std::pair<Claim*, ErasureOrder::Obstacle>> postponed_;
  std::string key_;
  bool met_other_key_ = false;
};

}  // namespace

void put_back(Backlog& backlog, const Batch& batch) {
  for (auto claim = batch.claims.rbegin(); claim != batch.claims.rend(); ++claim) backlog.put_back(**claim);
}

Batch assemble_batch(Backlog& backlog, const ConfiguredSink& target, Loader& loader, const BatchRules& rules) {
  // While the destination is in doubt one delivery goes alone, so that the answer is about that one.
  const std::size_t size_max = rules.pick == Pick::any ? std::min(target.shape.batch_size, rules.deliveries_max) : 1;
  Assembly assembly(backlog, target, loader, rules, size_max);
  try {
    while (assembly.has_room()) {
      Claim* claim = take_first(backlog, rules);
      if (claim == nullptr || !assembly.add(*claim)) break;
    }
    if (target.shape.batches_are_atomic) assembly.fill_with_followers();
  } catch (const Problem&) {
    assembly.undo();
    throw;
  }
  return assembly.take();
}

}  // namespace outboxd
