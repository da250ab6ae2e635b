#include "sources/retries.hpp"

#include <set>

#include "sources/failed_messages.hpp"
#include "sources/storing.hpp"
#include "store/store.hpp"
#include "store/tables/erased.hpp"

namespace outboxd {
namespace {

constexpr std::size_t messages_at_once = 50;

class Retry {
 public:
  explicit Retry(std::string lineage) : lineage_(std::move(lineage)) {}

  void attempt(Transaction& transaction, std::int64_t id, const Draft& draft) {
    Database& database = transaction.database();
    // An erasure may have taken it since it was read.
    const auto came_at = seq_of_failed(database, id);
    if (!came_at) return;
    // Its record may have become known only now, so that the erasure could not take it.
    const auto is_gone = [&](const std::string& subject) {
      return find_erasure(database, lineage_, subject) > came_at || is_outdated(database, id, subject);
    };
    if (!draft.key.id.empty() && is_gone(draft.key.subject())) {
      ++counts.superseded;
      return end_failed(database, id, std::nullopt, *came_at);
    }
    const auto outcome = store_draft(
        transaction, draft, [&](const Record& stored) { return stored.seq > *came_at && !own_.contains(stored.seq); });
    if (const auto* reason = std::get_if<Problem>(&outcome)) {
      ++counts.failed;
      return note_failed_again(database, id, draft, *reason);
    }
    const auto& receipt = std::get<Receipt>(outcome);
    ++(receipt.event_id ? counts.stored : counts.superseded);
    if (receipt.event_id) own_.insert(receipt.seq);
    end_failed(database, id, receipt.event_id ? std::optional(receipt.key.value().subject()) : std::nullopt,
               receipt.seq);
  }

  Retried counts;

 private:
  std::string lineage_;
  /// The versions that came from earlier messages, and so supersede none.
  std::set<Seq> own_;
};

}  // namespace

Retried retry_failed(Store& store, const Inlet& inlet, Arrivals& arrivals, std::span<const std::int64_t> ids) {
  Retry retry(store.lineage());
  while (!ids.empty()) {
    const auto some = ids.first(std::min(ids.size(), messages_at_once));
    ids = ids.subspan(some.size());
    std::map<std::int64_t, Draft> drafts;
    for (const std::int64_t id : some) {
      const auto failed = find_failed(*store.readers().for_api(), id);
      if (failed && failed->code == dropped_code) {
        ++retry.counts.failed;
      } else if (failed) {
        drafts[id] = draft_of(inlet, failed->message);
      }
    }
    arrivals.commit(
        [&](Transaction& transaction) {
          const std::int64_t before = retry.counts.stored;
          for (const auto& [id, draft] : drafts) retry.attempt(transaction, id, draft);
          return retry.counts.stored - before;
        },
        {.adds_data = true, .weight = drafts.size()});
  }
  return retry.counts;
}

}  // namespace outboxd
