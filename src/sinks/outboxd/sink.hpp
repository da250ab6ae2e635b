#pragma once

#include <memory>
#include <set>

#include "model/filter.hpp"
#include "model/kind.hpp"
#include "model/mirror.hpp"
#include "sinks/outboxd/uplink.hpp"

namespace outboxd::up {

/// The batches that one sink awaits. Callable from any thread.
class OpenBatches {
 public:
  BatchOrder open(std::int64_t number) EXCLUDES(mutex_);
  /// One that `may_still_arrive` is shut out by every batch that is opened later.
  void close(std::int64_t number, bool may_still_arrive) EXCLUDES(mutex_);

 private:
  Mutex mutex_;
  std::set<std::int64_t> open_ GUARDED_BY(mutex_);
  std::int64_t given_up_through_ GUARDED_BY(mutex_) = 0;
};

class UpSink final : public Sink, public Mirror {
 public:
  UpSink(const SinkContext& context, Carry carry, std::shared_ptr<Self> self);

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;
  Mirror* mirror() override { return this; }

  void list_versions(const Visit& visit) override;
  void list_removed(const std::function<bool(RecordKey)>& visit) override;
  std::vector<Document> fetch(const std::vector<RecordKey>& keys) override;
  /// It asks nothing: each batch and each report brings the answer.
  bool is_suspect() override;
  void clear_suspicion() override;

  /// For the box's reports.
  const Uplink& uplink() const { return uplink_; }

 private:
  /// Waits for the answer, and throws a `Problem` unless it is a good one.
  JsonText read(std::string_view path, const Uplink::Members& members) const;
  /// Whether the copies in that collection are this destination's to mind.
  bool minds(const std::string& collection) const;
  /// Those in which head office has copies that are this destination's.
  std::vector<std::string> own_collections() const;

  std::shared_ptr<Self> self_;
  std::shared_ptr<Notes> notes_;
  Filter filter_;
  Duration batch_wait_;
  Uplink uplink_;
  std::shared_ptr<OpenBatches> batches_ = std::make_shared<OpenBatches>();
};

}  // namespace outboxd::up
