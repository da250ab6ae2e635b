#include "app/key_adoption.hpp"

#include "base/log.hpp"
#include "store/sealed_secrets.hpp"
#include "store/store.hpp"

namespace outboxd {

void adopt_key(Store& store) {
  const KeyRing& keys = store.keys();
  if (key_change(*store.readers().for_worker(), keys) == KeyChange::none) return;
  store.writer().write([&](Transaction& transaction) { put_under_key(transaction.database(), keys); });
  log::info("Destinations' secrets are now sealed with key {}. Keep a copy of the key file elsewhere",
            keys.current_id());
}

}  // namespace outboxd
