#include "delivery/lane/loader.hpp"

#include <fmt/core.h>

#include "delivery/queue/key_store.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {

std::shared_ptr<const Entry> Loader::entry(Seq seq) {
  if (auto entry = recent_.find(seq)) return entry;
  auto stored = find_entry(database(), seq);
  if (!stored) {
    // Either store may be the damaged one.
    const std::string what = fmt::format("The queue owes entry {}, which is not stored", number(seq));
    database().report_damage(what);
    throw QueueFailure(code::storage_error, what, true);
  }
  return std::make_shared<const Entry>(std::move(*stored));
}

std::optional<Record> Loader::record(const std::string& subject) {
  const Event* version = recent_.find_version(subject);
  if (version != nullptr) return Record{.seq = version->seq, .data = JsonText(version->data())};
  return find_sound_record(database(), RecordKey::of_subject(subject));
}

Database& Loader::database() {
  if (!lease_) {
    lease_ = readers_.for_lanes();
    // One snapshot for all that a lane sends at once keeps the page cache warm.
    lease_->run("BEGIN");
  }
  return *lease_;
}

}  // namespace outboxd
