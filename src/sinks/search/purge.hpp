#pragma once

#include "model/erasable.hpp"
#include "sinks/search/writer.hpp"

namespace outboxd {

/// Deletes those versions of the records, also from a destination that is paused, and after whatever was sent to a sink
/// before the call.
void remove_erased(SearchFile& file, SearchWriter& writer, const ErasedSubjects& subjects);

/// Takes deleted documents out of `search.db`. FTS5 keeps their words until all its segments are merged into one, so
/// that comes first, and then the pages are wiped. Each step takes its turn among the writer's jobs.
class SearchPurge final : public Erasable::Wipe {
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
