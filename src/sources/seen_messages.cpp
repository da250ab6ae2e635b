#include "sources/seen_messages.hpp"

#include "base/crypto.hpp"
#include "sources/source_limits.hpp"
#include "store/checksums/rows.hpp"
#include "store/store.hpp"

namespace outboxd {
namespace {

constexpr std::size_t digest_bytes = 16;
constexpr int rows_at_once = 2000;
/// The old ones are scattered, so each pass may write every page.
constexpr Duration sweep_interval = 24h;
constexpr Duration step_interval = 20ms;

}  // namespace

std::string message_digest(std::string_view source, std::string_view identity) {
  return identity.empty() ? "" : sha256({source, "/", identity}).substr(0, digest_bytes);
}

bool note_as_seen(Transaction& transaction, std::string_view digest) {
  return transaction.database().run("INSERT OR IGNORE INTO seen_messages VALUES (?, ?, ?)", Blob{digest},
                                    transaction.now(), checksum_of({millis(transaction.now())}, {digest})) > 0;
}

void forget_seen(Database& database, std::string_view digest) {
  database.run("DELETE FROM seen_messages WHERE digest = ?", Blob{digest});
}

Duration SeenSweep::run_once() {
  const BoxClock::Reading time = store_.clock().read();
  if (time.now < due_) return due_ - time.now;
  const Instant cutoff = time.cutoff(limits::repeats_known_for);
  std::vector<std::string> old;
  std::string last;
  int read = 0;
  {
    const auto database = store_.readers().for_worker();
    Rows rows = database->query("SELECT * FROM seen_messages WHERE digest > ? ORDER BY digest LIMIT ?", Blob{reached_},
                                rows_at_once);
    for (; rows.next(); ++read) {
      last = rows.text(0);
      if (rows.instant(1) < cutoff && ends_with_its_checksum(rows)) old.push_back(last);
    }
  }
  if (!old.empty()) {
    store_.writer().write([&](Transaction& transaction) {
      for (const std::string& digest : old) forget_seen(transaction.database(), digest);
    });
  }
  reached_ = read == rows_at_once ? last : "";
  if (!reached_.empty()) return step_interval;
  due_ = time.now + sweep_interval;
  return sweep_interval;
}

}  // namespace outboxd
