#include "delivery/lane/payloads.hpp"
#include "delivery/view.hpp"
#include "erasure/places.hpp"
#include "store/store.hpp"
#include "store/tables/mirrors.hpp"

namespace outboxd {
namespace {

class Mirrors final : public Erasable {
 public:
  Mirrors(Store& store, Dispatcher& dispatcher) : store_(store), view_(dispatcher) {}

  void withdraw(const Erasure& erasure) const override {
    for (const LaneState& mirror : view_.mirror_lanes()) {
      const MirrorPast past = load_mirror_past(*store_.readers().for_worker(), mirror.id());
      std::vector<RecordKey> untold;
      for (const auto& [subject, notice] : erasure.subjects) {
        RecordKey key = RecordKey::of_subject(subject);
        const bool takes_notice =
            mirror.filter_since <= notice && mirror.destination().filter.takes_collection(key.collection);
        if (!takes_notice && past.once_took(key.collection)) untold.push_back(std::move(key));
      }
      if (untold.empty()) continue;
      store_.writer().write([&](Transaction& transaction) {
        for (const RecordKey& key : untold) append_refresh(transaction, mirror.id(), key);
      });
    }
  }

 private:
  Store& store_;
  DeliveryView view_;
};

}  // namespace

std::unique_ptr<Erasable> erasable_mirrors(Store& store, Dispatcher& dispatcher) {
  return std::make_unique<Mirrors>(store, dispatcher);
}

}  // namespace outboxd
