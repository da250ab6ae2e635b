#pragma once

#include "model/local_copies.hpp"
#include "sinks/search/writer.hpp"

namespace outboxd {

/// As `LocalCopies::remove`.
void remove_erased(SearchFile& file, SearchWriter& writer, const ErasedSubjects& subjects);

/// Takes deleted documents out of `search.db`. FTS5 keeps their words until all its segments are merged into one, so
/// that comes first, and then the pages are wiped. Each step takes its turn among the writer's jobs.
class SearchPurge final : public LocalCopies::Purge {
 public:
  SearchPurge(SearchFile& file, SearchWriter& writer) : file_(file), writer_(writer) {}
  ~SearchPurge() override;

  WipeStep step() override;

 private:
  enum class Stage { awaiting_reindexing, merging, reindexing, wiping };

  /// Returns the stage that follows.
  Stage drop_words(Database& database) const;
  WipeStep wipe(Database& database);

  SearchFile& file_;
  SearchWriter& writer_;
  Stage stage_ = Stage::awaiting_reindexing;
  PageWipe pages_;
};

}  // namespace outboxd
