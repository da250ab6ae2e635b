#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/mutex.hpp"
#include "model/notes.hpp"
#include "sinks/meilisearch/documents.hpp"

namespace outboxd::meilisearch {

/// A document that we know to be in an index. If it is gone or older, the index was emptied or rolled back.
struct KnownDocument {
  std::string key;
  Seq seq{};

  bool operator==(const KnownDocument&) const = default;
};

/// What we know of one collection's index.
struct IndexFacts {
  /// As Meilisearch gave it. Another value means another index of the same name.
  std::string created_at;
  /// Oldest first.
  std::vector<KnownDocument> known_documents;
  /// A digest of the settings that it was given, and the patch that takes them back.
  std::string settings_digest;
  JsonText settings_reset;
  /// Its searchable attributes were ours when we last looked.
  bool has_our_list = false;

  void add_known(KnownDocument known);
};

/// Tells a server that still holds what we wrote from one that does not. Kept in the destination's notes.
/// Callable from any thread.
class LossDetector {
 public:
  /// What was noted under another `address` is dropped, and makes the server suspect.
  LossDetector(std::shared_ptr<Notes> notes, const std::string& address);

  std::vector<std::string> collections() const;
  IndexFacts facts(const std::string& collection) const;
  void update(const std::string& collection, const std::function<void(IndexFacts&)>& change) EXCLUDES(mutex_);

  /// Meilisearch described the index so, or has none.
  void saw_index(const std::string& collection, std::optional<JsonView> index);
  /// Meilisearch has this under the known document's key, or nothing.
  void saw_known(const std::string& collection, const KnownDocument& known, const std::optional<Stamp>& found);
  /// One of the documents becomes a known document, if the index has none.
  void saw_documents(const std::string& collection, const std::vector<Stamp>& stamps);

  bool is_suspect() const;
  void suspect();
  void clear_suspicion();

 private:
  std::shared_ptr<Notes> notes_;
  /// Makes one step of reading, changing and writing a note.
  Mutex mutex_;
};

}  // namespace outboxd::meilisearch
