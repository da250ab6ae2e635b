#pragma once

#include "base/mutex.hpp"
#include "model/filter.hpp"
#include "model/kind.hpp"
#include "model/mirror.hpp"
#include "sinks/meilisearch/batch.hpp"

namespace outboxd::meilisearch {

class MeilisearchSink final : public Sink, public Mirror {
 public:
  MeilisearchSink(const Settings& settings, const SinkContext& context, Network& network);

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;
  Mirror* mirror() override { return this; }

  void list_versions(const Visit& visit) override;
  bool is_suspect() override;
  void clear_suspicion() override;

 private:
  void note_stray(const RecordKey& record, const std::string& key) EXCLUDES(strays_mutex_);
  void check_indexes(Duration timeout_max);

  std::shared_ptr<Server> server_;
  Filter filter_;
  Mutex strays_mutex_;
  /// From the last listing. They go when their record is next written.
  Strays strays_ GUARDED_BY(strays_mutex_);
};

}  // namespace outboxd::meilisearch
