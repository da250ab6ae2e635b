#pragma once

#include "model/kind.hpp"
#include "model/mirror.hpp"
#include "sinks/search/writer.hpp"

namespace outboxd {

/// One destination's share of `search.db`.
///
/// Each batch raises a generation that is kept both in the file and in the destination's notes. A file that lost
/// batches shows a lower one than the notes, and is left so until the suspicion is cleared.
class SearchSink final : public Sink, public Mirror, public std::enable_shared_from_this<SearchSink> {
 public:
  SearchSink(const SinkContext& context, SearchFile& file, SearchWriter& writer);

  SinkShape shape() const override;
  Cancel send(std::vector<Delivery> batch, Done done) override;
  Cancel test(std::shared_ptr<const Event> event, Done done) override;
  Mirror* mirror() override { return this; }
  void forget() override { writer_.forget(destination_); }

  void list_versions(const Visit& visit) override;
  bool is_suspect() override;
  void clear_suspicion() override;
  bool can_search() const override { return true; }
  std::vector<SearchHit> search(const SearchQuery& query) override;
  bool was_reindexing() const override { return was_reindexing_; }
  std::string snippet(std::string_view text, const Record& record) const override;

 private:
  /// Runs `work` on the writer's thread, and reports `count` outcomes.
  Cancel post(std::function<void(Database&)> work, std::size_t count, Done done);
  void store(Database& database, const std::vector<Delivery>& batch, Instant now);
  std::int64_t stored_generation(Database& database) const;
  bool is_in_step(std::int64_t stored) const;

  DestinationId destination_;
  Duration timeout_;
  const BoxClock& clock_;
  std::shared_ptr<Notes> notes_;
  SearchFile& file_;
  SearchWriter& writer_;
  std::atomic<bool> was_reindexing_ = false;
};

}  // namespace outboxd
