#include "mirrors/comparison.hpp"

#include <fmt/core.h>

#include "delivery/record_walk.hpp"
#include "mirrors/adoption.hpp"
#include "mirrors/listing.hpp"
#include "mirrors/losses.hpp"
#include "mirrors/refreshes.hpp"
#include "model/mirror.hpp"
#include "store/tables/erased.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

class Comparison {
 public:
  Comparison(Store& store, const ConfiguredSink& mirror, const ComparisonRules& rules)
      : store_(store),
        mirror_(mirror),
        rules_(rules),
        listing_(fmt::format("{}/reconcile-{}.tmp", store.folder().path, static_cast<std::int64_t>(destination().id))),
        refreshes_(store, destination(), rules.stopping, rules.feed) {}

  Differences run() {
    list();
    RecordWalk{.takes_collection = [&](std::string_view name) { return destination().filter.takes_collection(name); },
               .visit = [&](const RecordKey& key, const Record& record) { look_at(key, record); },
               .after_page = [&] { refreshes_.commit_if_many(); }}
        .run(store_);
    visit_changes_since(store_, rules_.horizon, [&](const Event& event) { listing_.strike(event.subject.value()); });
    for (Rows rest = listing_.rest(); rest.next(); refreshes_.commit_if_many()) {
      look_at_leftover(RecordKey::of_subject(rest.text(0)), Seq{rest.integer(1)});
    }
    adopt_gathered();
    if (rules_.repair) repeat_erasures();
    refreshes_.commit();
    return found_;
  }

 private:
  const Destination& destination() const { return mirror_.destination; }

  void list() {
    Seq highest{};
    mirror_.sink->mirror()->list_versions([&](const RecordKey& key, Seq version) {
      listing_.add(key.subject(), version);
      highest = std::max(highest, version);
      return !rules_.stopping;
    });
    if (rules_.stopping) throw Problem(code::overloaded, "The box is shutting down");
    if (!destination().traits().is_search_index) losses_.emplace(store_, destination(), highest);
  }

  void look_at(const RecordKey& key, const Record& record) {
    if (!destination().filter.takes_record(key.collection, record.data.view())) return;
    const std::string subject = key.subject();
    const auto held = listing_.find(subject);
    // It may be lost, which is judged with the leftovers.
    if (losses_ && held > record.seq) return;
    if (held) listing_.strike(subject);
    if (held == record.seq || record.seq > rules_.horizon) return;
    ++(held ? found_.stale : found_.missing);
    mend(key);
  }

  void look_at_leftover(RecordKey key, Seq held) {
    if (!losses_ || !losses_->is_lost(key, held)) {
      ++(losses_ && belongs(key) ? found_.stale : found_.extra);
      return mend(std::move(key));
    }
    ++found_.lost;
    if (rules_.lost == LostRecords::remove) {
      if (found_.lost == 1) give_up_losses(store_, destination().id);
      mend(std::move(key));
    } else if (rules_.lost == LostRecords::adopt) {
      to_adopt_.push_back(std::move(key));
      if (to_adopt_.size() == Mirror::fetched_max) adopt_gathered();
    }
  }

  /// The mirror's own restore may have brought back the history of a record that was deleted first, and erased later.
  void repeat_erasures() {
    if (!store_.readers().for_worker()->integer("SELECT 1 FROM erased LIMIT 1")) return;
    mirror_.sink->mirror()->list_removed([&](RecordKey key) {
      if (find_erasure(*store_.readers().for_worker(), store_.lineage(), key.subject())) mend(std::move(key));
      refreshes_.commit_if_many();
      return true;
    });
  }

  bool belongs(const RecordKey& key) const {
    const auto record = find_sound_record(*store_.readers().for_worker(), key);
    return record && destination().filter.takes_record(key.collection, record->data.view());
  }

  void mend(RecordKey key) {
    if (rules_.repair) refreshes_.add(std::move(key));
  }

  void adopt_gathered() {
    if (!to_adopt_.empty()) found_.adopted += adopt(store_, mirror_, std::exchange(to_adopt_, {}));
  }

  Store& store_;
  const ConfiguredSink& mirror_;
  const ComparisonRules& rules_;
  Listing listing_;
  Refreshes refreshes_;
  /// Empty for a search index.
  std::optional<Losses> losses_;
  std::vector<RecordKey> to_adopt_;
  Differences found_;
};

}  // namespace

Differences compare_mirror(Store& store, const ConfiguredSink& mirror, const ComparisonRules& rules) {
  return Comparison(store, mirror, rules).run();
}

}  // namespace outboxd
