#include "delivery/queue/key_store.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/merge_operator.h>
#include <rocksdb/table.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.hpp"

namespace outboxd {
namespace {

void check(const rocksdb::Status& status) {
  if (status.ok()) return;
  if (status.IsNoSpace()) {
    throw QueueFailure(code::disk_full, "The disk is full, so the queue cannot be written", false);
  }
  // A queue from a newer RocksDB shows as one of these too.
  const bool damaged = !status.IsIOError() || status.IsPathNotFound();
  throw QueueFailure(code::storage_error, "The queue failed: " + status.ToString(), damaged);
}

/// RocksDB's own logger trips an assertion on a full disk, and writes while the box is idle.
class SilentLogger final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

/// We close and reopen instead, which also works when little space has come free.
class NoAutomaticRecovery final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* recover) override {
    *recover = false;
  }
};

/// Compaction can wait for a pause in the work. RocksDB's own lower priorities would starve it beside a busy program.
class YieldingCompaction final : public rocksdb::EventListener {
 public:
  void OnCompactionBegin(rocksdb::DB* /*database*/, const rocksdb::CompactionJobInfo& /*job*/) override {
    constexpr int steps_lower = 8;
    // Linux keeps a priority for each thread, and the process's id names the first.
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, static_cast<id_t>(getpid())) + steps_lower);
  }
};

rocksdb::Options small_box_options(rocksdb::Env* env) {
  rocksdb::Options options;
  if (env != nullptr) options.env = env;
  options.create_if_missing = true;
  check(rocksdb::MergeOperator::CreateFromString({}, "uint64add", &options.merge_operator));
  options.info_log = std::make_shared<SilentLogger>();
  options.info_log->SetInfoLogLevel(rocksdb::HEADER_LEVEL);
  options.listeners.push_back(std::make_shared<NoAutomaticRecovery>());
  options.listeners.push_back(std::make_shared<YieldingCompaction>());
  options.max_bgerror_resume_count = 0;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  // Otherwise an empty queue takes 74 MiB.
  options.allow_fallocate = false;
  options.max_manifest_file_size = mib;
  options.max_open_files = 128;
  options.max_file_opening_threads = 1;
  options.max_background_jobs = 2;
  options.allow_concurrent_memtable_write = false;
  options.write_buffer_size = 2 * mib;
  options.max_write_buffer_number = 3;
  options.target_file_size_base = 4 * mib;
  options.max_bytes_for_level_base = 16 * mib;
  // Each flushed file overlaps all that the next level holds, so each compaction rewrites that whole.
  options.level0_file_num_compaction_trigger = 14;
  options.level0_slowdown_writes_trigger = 28;
  // Not the log: before 7.10, RocksDB can misread a compressed one.
  options.compression = rocksdb::kLZ4Compression;

  rocksdb::BlockBasedTableOptions tables;
  // Indexes and filters share the cache, in parts, so that memory does not grow with the backlog.
  tables.block_cache = rocksdb::NewLRUCache(4 * mib, 0);
  tables.cache_index_and_filter_blocks = true;
  tables.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  tables.partition_filters = true;
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(8));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  return options;
}

/// RocksDB 9 never returns from opening a log in which damage has given a record one of the types of recycled logs,
/// which ours never are. As a plain record, it is judged by its checksum. A log that cannot be read is left for RocksDB
/// to report.
void unmark_recycled_records(rocksdb::Env& env, const std::string& path) {
  // Each block starts with a header: a checksum of four bytes, a length of two, and a type.
  constexpr std::size_t block_bytes = 32 * kib;
  constexpr std::size_t header_bytes = 7;
  constexpr std::string_view recycled_types = "\x05\x06\x07\x08\x0B\x83";
  std::string log;
  if (!rocksdb::ReadFileToString(&env, path, &log).ok()) return;
  const auto byte_at = [&](std::size_t at) { return std::size_t{static_cast<unsigned char>(log[at])}; };
  for (std::size_t block = 0; block < log.size(); block += block_bytes) {
    const std::size_t end = std::min(block + block_bytes, log.size());
    for (std::size_t at = block; at + header_bytes <= end;
         at += header_bytes + byte_at(at + 4) + 256 * byte_at(at + 5)) {
      if (recycled_types.find(log[at + 6]) == std::string_view::npos) continue;
      std::unique_ptr<rocksdb::RandomRWFile> file;
      check(env.NewRandomRWFile(path, &file, {}));
      check(file->Write(at + 6, "\x01"));
    }
  }
}

}  // namespace

KeyStore::KeyStore(const std::string& path, rocksdb::Env* env) : batch_(std::make_unique<rocksdb::WriteBatch>()) {
  const rocksdb::Options options = small_box_options(env);
  if (std::vector<std::string> names; options.env->GetChildren(path, &names).ok()) {
    for (const std::string& name : names) {
      if (name.ends_with(".log")) unmark_recycled_records(*options.env, std::string(path).append("/").append(name));
    }
  }
  rocksdb::DB* opened = nullptr;
  check(rocksdb::DB::Open(options, path, &opened));
  database_.reset(opened);
}

KeyStore::~KeyStore() = default;

std::optional<std::string> KeyStore::get(std::string_view key) {
  std::string value;
  const auto status = database_->Get({}, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  check(status);
  return value;
}

void KeyStore::scan(std::string_view from, std::string_view below, const Visit& visit) {
  iterate(from, below, false, visit);
}

void KeyStore::scan_backwards(std::string_view from, std::string_view below, const Visit& visit) {
  iterate(from, below, true, visit);
}

void KeyStore::iterate(std::string_view from, std::string_view below, bool backwards, const Visit& visit) {
  if (from >= below) return;
  // Without bounds, an empty range walks over its neighbours' tombstones.
  const rocksdb::Slice lower(from);
  const rocksdb::Slice upper(below);
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &lower;
  options.iterate_upper_bound = &upper;
  const std::unique_ptr<rocksdb::Iterator> cursor(database_->NewIterator(options));
  backwards ? cursor->SeekToLast() : cursor->Seek(lower);
  while (cursor->Valid() && visit(cursor->key().ToStringView(), cursor->value().ToStringView())) {
    backwards ? cursor->Prev() : cursor->Next();
  }
  check(cursor->status());
}

void KeyStore::put(std::string_view key, std::string_view value) { check(batch_->Put(key, value)); }
void KeyStore::erase(std::string_view key) { check(batch_->Delete(key)); }
void KeyStore::erase_once_put(std::string_view key) { check(batch_->SingleDelete(key)); }
void KeyStore::erase_range(std::string_view from, std::string_view below) { check(batch_->DeleteRange(from, below)); }

// The operator takes eight bytes, low ones first.
void KeyStore::count_up(std::string_view key) { check(batch_->Merge(key, {"\1\0\0\0\0\0\0\0", 8})); }

std::int64_t KeyStore::count_of(std::string_view key) {
  const std::string bytes = get(key).value_or("");
  std::uint64_t count = 0;
  for (std::size_t at = bytes.size(); at-- > 0;) count = count << 8 | static_cast<unsigned char>(bytes[at]);
  return static_cast<std::int64_t>(count);
}

bool KeyStore::has_uncommitted() const { return batch_->Count() > 0; }

void KeyStore::commit() {
  check(database_->Write({}, batch_.get()));
  batch_->Clear();
}

void KeyStore::sync() { check(database_->SyncWAL()); }

void KeyStore::compact() {
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  // Nothing less clears the tombstones.
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  check(database_->CompactRange(options, nullptr, nullptr));
}

void KeyStore::check_files() { check(database_->VerifyChecksum()); }

std::int64_t KeyStore::bytes_on_disk() const {
  std::uint64_t tables = 0;
  std::uint64_t unflushed = 0;
  database_->GetIntProperty(rocksdb::DB::Properties::kTotalSstFilesSize, &tables);
  database_->GetIntProperty(rocksdb::DB::Properties::kCurSizeAllMemTables, &unflushed);
  return static_cast<std::int64_t>(tables + unflushed);
}

}  // namespace outboxd
