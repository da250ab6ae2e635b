#pragma once

#include <map>
#include <string>

#include "delivery/queue/format.hpp"
#include "delivery/queue/key_store.hpp"
#include "delivery/queue/unwritten.hpp"

namespace outboxd {

/// One destination's counts, and the deliveries that are counted but exist in memory alone.
struct Account {
  Tally tally;
  Unwritten unwritten;
  /// The newest delivery that was written.
  Seq written_through{};
  bool changed = true;

  Tally& change_tally() {
    changed = true;
    return tally;
  }
};

/// The queue's keys, together with what every commit carries along to stay true to them: the relay's cursor and each
/// destination's counts.
///
/// Writes gather until `commit` or the next read. So a method reads first and writes after, and any gap between two
/// calls is a state that a crash may leave.
class Tables {
 public:
  Tables(const std::string& path, rocksdb::Env* env);

  /// Throws a `QueueFailure` unless every commit up to the last is there: with a damaged MANIFEST, RocksDB drops whole
  /// files without a word. Its time does not grow with the backlog.
  void verify();

  void commit();
  /// The store does not see what has gathered, so a read commits first.
  KeyStore& commit_then_read();
  /// For a write that the next save must cover.
  KeyStore& write();
  /// For all that no save needs to know of.
  KeyStore& keys() { return keys_; }
  const KeyStore& keys() const { return keys_; }
  /// Notes something that SQLite is told at the next save.
  void journal(const Change& change);

  const QueueMeta& meta() const { return meta_; }
  QueueMeta& change_meta();

  Seq cursor() const { return cursor_; }
  void set_cursor(Seq cursor) { cursor_ = cursor; }
  /// Whether the relay had passed the entry before this queue was opened.
  bool is_fanned_out_again(Seq seq) const { return seq <= reached_before_; }

  /// Apart from the cursor.
  bool has_unsaved() const { return has_unsaved_; }
  void set_unsaved(bool unsaved) { has_unsaved_ = unsaved; }

  const std::map<DestinationId, Account>& accounts() const { return accounts_; }
  /// Starts from `first` if the destination has none. The result lives until `drop_destination`.
  Account& open_account(DestinationId destination, const Tally& first);
  void drop_destination(DestinationId destination);

 private:
  KeyStore keys_;
  QueueMeta meta_;
  Seq cursor_{};
  Seq reached_before_{};
  bool meta_changed_ = false;
  bool has_unsaved_ = true;
  std::map<DestinationId, Account> accounts_;
};

}  // namespace outboxd
