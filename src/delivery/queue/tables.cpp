#include "delivery/queue/tables.hpp"

#include <algorithm>

#include "base/units.hpp"

namespace outboxd {
namespace {

/// A queue up to this size is read in a moment. In a larger one, a damaged block is found when it is needed.
constexpr std::int64_t checked_bytes_max = 16 * mib;

Tally written_part(const Account& account) {
  Tally written = account.tally;
  written.newest = account.written_through;
  written.pending -= account.unwritten.count();
  written.pending_bytes -= account.unwritten.bytes();
  return written;
}

}  // namespace

Tables::Tables(const std::string& path, rocksdb::Env* env) : keys_(path, env) {
  if (const auto stored = keys_.get(key::meta)) meta_ = decode<QueueMeta>(*stored);
  if (meta_.format != queue_format) throw QueueFailure(code::storage_error, "The queue has another format", true);
  cursor_ = meta_.cursor;
  reached_before_ = meta_.reached;
  keys_.scan("s", "t", [&](std::string_view key, std::string_view value) {
    open_account(DestinationId{key::numbers_of(key)[0]}, decode<Tally>(value));
    return true;
  });
}

void Tables::verify() {
  if (keys_.count_of(key::commits) != meta_.commits) {
    throw QueueFailure(code::storage_error, "The queue has lost some of what was written to it", true);
  }
  if (keys_.bytes_on_disk() <= checked_bytes_max) keys_.check_files();
}

void Tables::commit() {
  if (!std::exchange(meta_changed_, false) && !keys_.has_uncommitted()) return;
  meta_.cursor = cursor_;
  meta_.reached = std::max(cursor_, reached_before_);
  for (auto& [id, account] : accounts_) {
    if (!account.unwritten.empty()) meta_.cursor = std::min(meta_.cursor, previous(account.unwritten.oldest().seq));
    if (std::exchange(account.changed, false)) keys_.put(key::start('s', id), encode(written_part(account)));
  }
  ++meta_.commits;
  keys_.count_up(key::commits);
  keys_.put(key::meta, encode(meta_));
  keys_.commit();
}

KeyStore& Tables::commit_then_read() {
  commit();
  return keys_;
}

KeyStore& Tables::write() {
  has_unsaved_ = true;
  return keys_;
}

void Tables::journal(const Change& change) { write().put(key::journal(++change_meta().journal_last), encode(change)); }

QueueMeta& Tables::change_meta() {
  meta_changed_ = true;
  return meta_;
}

Account& Tables::open_account(DestinationId destination, const Tally& first) {
  return accounts_.try_emplace(destination, Account{.tally = first, .written_through = first.newest}).first->second;
}

void Tables::drop_destination(DestinationId destination) {
  accounts_.erase(destination);
  for (const char table : key::destination_tables) {
    write().erase_range(key::start(table, destination), key::start(table, key::after(destination)));
  }
}

}  // namespace outboxd
