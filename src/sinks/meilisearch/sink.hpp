#pragma once

#include "base/mutex.hpp"
#include "model/filter.hpp"
#include "model/kind.hpp"
#include "model/mirror.hpp"
#include "sinks/meilisearch/batch.hpp"
#include "sinks/meilisearch/tuning.hpp"

namespace outboxd::meilisearch {

class MeilisearchSink final : public Sink, public Mirror {
 public:
  MeilisearchSink(const Settings& settings, const SinkContext& context, Network& network);
  ~MeilisearchSink() override;

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;
  Mirror* mirror() override { return this; }

  void list_versions(const Visit& visit) override;
  bool is_suspect() override;
  void clear_suspicion() override;

 private:
  void note_stray(const RecordKey& record, const std::string& key) EXCLUDES(strays_mutex_);
  /// Also starts to tune the indexes that are ours, and does not wait for that.
  void check_indexes(Duration timeout_max);

  std::shared_ptr<Server> server_;
  std::shared_ptr<TuningRound> tuning_round_;
  Filter filter_;
  Mutex strays_mutex_;
  /// From the last listing. They go when their record is next written.
  Strays strays_ GUARDED_BY(strays_mutex_);
};

}  // namespace outboxd::meilisearch
