// An index is built in three phases. The records' keys are *gathered* by a reader, then sorted, and then *entered* in
// their order, so that each page of the index is written once. Writes keep the index up from the start; a gathered key
// is checked again if its record may have changed since.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collections/key_changes.hpp"
#include "collections/queries/sorter.hpp"
#include "collections/queries/walk.hpp"

namespace outboxd {

class Store;

/// One try at building an index. Another try, as after a kill or a failure, gathers again and finds the entries that
/// this one has made. For one thread at a time.
class IndexBuild {
 public:
  /// Commits the work.
  using Write = std::function<void(const std::function<void(Transaction&)>&)>;

  enum class Outcome {
    goes_on,
    /// Every record has its entry. An index that was `building` is ready.
    done,
    /// The index has been dropped, or a repair may have changed the records.
    outdated,
  };

  IndexBuild(Store& store, const std::string& collection, RecordIndex index);
  IndexBuild(const IndexBuild&) = delete;

  std::int64_t index_id() const { return index_.id; }

  /// Does a bounded part, which is smaller if it `yields` to other writes. If it throws, this try is over.
  Outcome step(const Write& write, bool yields);

 private:
  void gather_some();
  /// False if these are the last.
  bool take_batch(std::size_t bytes_max);
  void enter_batch(Database& database);

  Store& store_;
  RecordIndex index_;
  RecordQuery everything_;
  /// Empty once all keys are gathered.
  std::optional<Walk> walk_;
  std::optional<KeyChanges> changes_;
  Sorter sorter_;
  std::string batch_bytes_;
  std::vector<Sorter::Item> batch_;
  std::int64_t entered_ = 0;
};

/// Looks through an index that has all its entries, for up to `pairs_max` pairs of ids with one `unique_key`. `pause`
/// is called between reads, and may throw.
std::vector<std::pair<std::string, std::string>> find_duplicates(Store& store, const std::string& collection,
                                                                 const RecordIndex& index, std::size_t pairs_max,
                                                                 const std::function<void()>& pause);

}  // namespace outboxd
