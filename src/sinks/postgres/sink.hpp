#pragma once

#include <future>
#include <memory>

#include "base/mutex.hpp"
#include "model/filter.hpp"
#include "model/kind.hpp"
#include "model/mirror.hpp"
#include "net/egress.hpp"
#include "sinks/closer.hpp"
#include "sinks/postgres/client.hpp"

namespace outboxd::postgres {

class PostgresSink final : public Sink, public Mirror {
 public:
  /// `closer` outlives it.
  PostgresSink(const SinkContext& context, const EgressPolicy& policy, BackgroundCloser& closer);
  ~PostgresSink() override;

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;
  Mirror* mirror() override { return this; }

  void list_versions(const Visit& visit) override;
  std::vector<Document> fetch(const std::vector<RecordKey>& keys) override;
  bool is_suspect() override EXCLUDES(mutex_);
  void clear_suspicion() override;

 private:
  /// Waits for the work, and throws a `Problem` if it fails.
  void read(const Client::Work& work);
  /// Makes the detector know every table that may hold rows of ours, and suspect any that has lost some.
  Client::Work full_check() const;

  Settings settings_;
  Filter filter_;
  LossDetector detector_;
  BackgroundCloser& closer_;
  std::shared_ptr<Client> client_;

  Mutex mutex_;
  /// Whether the last check has worked. It may outlast the call that began it.
  std::shared_future<bool> check_ GUARDED_BY(mutex_);
  Cancel cancel_check_ GUARDED_BY(mutex_);
};

}  // namespace outboxd::postgres
