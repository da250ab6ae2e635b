#include "app/key_adoption.hpp"

#include "base/log.hpp"
#include "sqlite/file_format/page_wipe.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"
#include "store/tables/sealed_secrets.hpp"

namespace outboxd {
namespace {

/// A counter that is there from the first sealing until the wipe has ended.
constexpr std::string_view wipe_owed = "secrets_linger";

void wipe_leftovers(Store& store) try {
  log::info("Wiping unsealed secrets from the database's unused space, which reads all of it once");
  WipeStep step = WipeStep::more;
  store.writer().take_over([&](Database& database) {
    for (PageWipe wipe; step == WipeStep::more;) step = wipe.step(database);
  });
  if (step == WipeStep::blocked) throw Problem(code::overloaded, "Another program is reading the database");
  store.writer().write(
      [](Transaction& transaction) { transaction.database().run("DELETE FROM counters WHERE name = ?", wipe_owed); });
} catch (const Problem& problem) {
  log::warn("Unsealed secrets may linger in the database's files until the next start: {}", problem.what());
}

}  // namespace

void adopt_key(Store& store) {
  const KeyRing& keys = store.keys();
  const KeyChange change = key_change(*store.readers().for_worker(), keys);
  if (change != KeyChange::none) {
    store.writer().write([&](Transaction& transaction) {
      put_under_key(transaction.database(), keys);
      if (change == KeyChange::first && !store.is_new()) write_counter(transaction.database(), wipe_owed, 1);
    });
    log::info("Destinations' secrets are now sealed with key {}. Keep a copy of the key file elsewhere",
              keys.current_id());
  }
  const bool is_wipe_owed = read_counter(*store.readers().for_worker(), wipe_owed) != 0;
  if (is_wipe_owed) wipe_leftovers(store);
}

}  // namespace outboxd
