#pragma once

#include <memory>
#include <vector>

#include "erasure/leftovers.hpp"
#include "model/local_copies.hpp"

namespace outboxd {

class Dispatcher;
class ProgressSaver;

/// One pass over the data folder, after which no file holds anything of the erasures that were withdrawn before it
/// began. After it has thrown, begin another. One thread at a time.
class FileWipe {
 public:
  FileWipe(Store& store, Dispatcher& dispatcher, ProgressSaver& saver, std::vector<const LocalCopies*> copies,
           ErasedSubjects subjects);
  ~FileWipe();

  WipeStep step();
  const ErasedSubjects& subjects() const { return subjects_; }

 private:
  enum class Stage { stale_entries, orphans, queue, database, copies };

  /// Returns true if more are left.
  bool forget_orphaned_attempts();
  void note_log(Database& database);
  WipeStep wipe_database();
  WipeStep purge_copies();

  Store& store_;
  Dispatcher& dispatcher_;
  ProgressSaver& saver_;
  /// Those that are still to be purged.
  std::vector<const LocalCopies*> copies_;
  ErasedSubjects subjects_;
  Stage stage_ = Stage::stale_entries;
  StaleEntrySearch stale_entries_;
  Seq orphans_from_{};
  /// The writer uses it too, on its own thread.
  PageWipe pages_;
  std::unique_ptr<LocalCopies::Purge> purge_;
};

}  // namespace outboxd
