#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/codes.hpp"
#include "model/document.hpp"

namespace outboxd {

namespace code {
inline constexpr Code mirror_unavailable{503, "mirror_unavailable"};
}  // namespace code

struct SearchQuery {
  /// Plain words.
  std::string text;
  std::optional<std::string> collection;
  /// The position of the last hit that was given before.
  std::optional<std::string> after;
  std::int64_t limit = 0;
  /// The only collections that may be searched, unless all may.
  std::optional<std::vector<std::string>> readable;
};

struct SearchHit {
  RecordKey key;
  /// A search that goes on from here neither skips nor repeats a document that has not changed.
  std::string position;
};

/// The reading side of a sink that is a mirror. Calls block, may come from any thread while sends go on, and throw a
/// `Problem` when the mirror can't answer.
class Mirror {
 public:
  /// Returns false to end the listing.
  using Visit = std::function<bool(const RecordKey& key, Seq version)>;

  static constexpr std::size_t fetched_max = 32;

  virtual ~Mirror() = default;

  /// If not, neither `list_versions` nor `fetch` is called, and a reconcile sends every record again.
  virtual bool can_list() const { return true; }
  /// Visits each document that this box wrote, in any order, also in collections that the destination no longer takes.
  /// One that stays unchanged meanwhile is visited at least once.
  virtual void list_versions(const Visit& visit) = 0;
  /// Visits the records that have left a mirror which keeps their history, until `visit` returns false. An erasure that
  /// such a mirror has missed shows in no version.
  virtual void list_removed(const std::function<bool(RecordKey)>& /*visit*/) {}
  /// What it holds of these records, with versions and times, in any order, for the box to adopt. At most
  /// `fetched_max` at once. A search index is never asked.
  virtual std::vector<Document> fetch(const std::vector<RecordKey>& /*keys*/) { return {}; }

  /// Whether the mirror may have lost or gained documents behind our back, such as by being wiped or replaced.
  /// Asked at start and then regularly, so it must be cheap. The answer stays true, also across a restart, until
  /// `clear_suspicion`.
  virtual bool is_suspect() = 0;
  /// A reconcile is about to list the documents, and will be repeated until it succeeds.
  virtual void clear_suspicion() = 0;

  /// Whether `/v1/search` may be answered from here.
  virtual bool can_search() const { return false; }
  /// Best first. Fewer than the limit only if there are no more.
  virtual std::vector<SearchHit> search(const SearchQuery& /*query*/) { return {}; }
  /// Whether the last search was answered from a mirror of another version, which may miss ways of writing a word.
  virtual bool was_reindexing() const { return false; }
  /// Plain text from the record, around the words of `text`.
  virtual std::string snippet(std::string_view /*text*/, const Record& /*record*/) const { return {}; }
};

}  // namespace outboxd
