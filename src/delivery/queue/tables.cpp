#include "delivery/queue/tables.hpp"

#include <algorithm>

namespace outboxd {
namespace {

Tally written_part(const Account& account) {
  Tally written = account.tally;
  written.newest = account.written_through;
  written.pending -= account.unwritten.count();
  written.pending_bytes -= account.unwritten.bytes();
  return written;
}

}  // namespace

Tables::Tables(const std::string& path, rocksdb::Env* env) : keys_(path, env) {
  if (const auto stored = keys_.get(key::meta)) {
    meta_ = decode<QueueMeta>(*stored);
    stored_digest_ = stored->substr(std::min(stored->size(), encode(meta_).size()));
  }
  if (meta_.format != queue_format) throw QueueFailure(code::storage_error, "The queue has another format", true);
  cursor_ = meta_.cursor;
  reached_before_ = meta_.reached;
  keys_.scan("s", "t", [&](std::string_view key, std::string_view value) {
    open_account(DestinationId{key::number_from_end(key)}, decode<Tally>(value));
    return true;
  });
}

std::string Tables::digest() const {
  std::uint64_t digest = 0;
  for (const auto& [id, account] : accounts_) {
    const Tally tally = written_part(account);
    for (const std::int64_t each : {static_cast<std::int64_t>(id), number(tally.newest), tally.pending, tally.heads,
                                    static_cast<std::int64_t>(account.written_sum)}) {
      digest = (digest + static_cast<std::uint64_t>(each)) * 0x9E3779B97F4A7C15;
    }
  }
  return std::to_string(digest);
}

void Tables::verify() {
  bool adds_up = true;
  for (auto& [id, account] : accounts_) {
    const auto count = [&, id = id](char table, std::uint64_t* sum) {
      std::int64_t rows = 0;
      keys_.scan(key::start(table, id), key::start(table, key::after(id)),
                 [&](std::string_view key, std::string_view /*value*/) {
                   if (sum != nullptr) *sum += static_cast<std::uint64_t>(key::number_from_end(key));
                   return ++rows > 0;
                 });
      return rows;
    };
    const Tally& tally = account.tally;
    adds_up = adds_up && count('o', &account.written_sum) == tally.pending && count('g', nullptr) == tally.pending &&
              count('h', nullptr) == tally.heads && count('t', nullptr) == tally.heads;
  }
  if (adds_up && stored_digest_ == digest()) return;
  throw QueueFailure(code::storage_error, "The queue does not hold the deliveries that it has counted", true);
}

void Tables::commit() {
  if (!std::exchange(meta_changed_, false) && !keys_.has_uncommitted()) return;
  meta_.cursor = cursor_;
  meta_.reached = std::max(cursor_, reached_before_);
  for (auto& [id, account] : accounts_) {
    if (!account.unwritten.empty()) meta_.cursor = std::min(meta_.cursor, previous(account.unwritten.oldest().seq));
    if (std::exchange(account.changed, false)) keys_.put(key::start('s', id), encode(written_part(account)));
  }
  keys_.put(key::meta, encode(meta_) + digest());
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

void Tables::set_cursor(Seq cursor) {
  cursor_ = cursor;
  has_unsaved_ = true;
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
