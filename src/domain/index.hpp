#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "domain/record.hpp"

namespace outboxd {

struct SearchQuery {
  /// Plain words.
  std::string text;
  std::optional<std::string> collection;
  std::int64_t offset = 0;
  std::int64_t limit = 0;
};

struct SearchHit {
  RecordKey key;
  /// Plain text.
  std::string snippet;
};

/// The reading side of a sink that is an index. Calls block, may come from any thread while sends go on, and throw a
/// `Problem` when the index can't answer.
class Index {
 public:
  /// Returns false to end the listing.
  using Visit = std::function<bool(const RecordKey& key, Seq version)>;

  virtual ~Index() = default;

  /// Visits each document that this box wrote, in any order. One that stays unchanged meanwhile is visited at least
  /// once.
  virtual void list_versions(const Visit& visit) = 0;

  /// Whether the index may have lost or gained documents behind our back, such as by being wiped or replaced.
  /// Asked at start and then regularly, so it must be cheap. The answer stays true, also across a restart, until
  /// `clear_suspicion`.
  virtual bool is_suspect() = 0;
  /// A reconcile is about to list the documents, and will be repeated until it succeeds.
  virtual void clear_suspicion() = 0;

  /// Whether `/v1/search` may be answered from here.
  virtual bool can_search() const { return false; }
  /// Best first.
  virtual std::vector<SearchHit> search(const SearchQuery& /*query*/) { return {}; }
};

}  // namespace outboxd
