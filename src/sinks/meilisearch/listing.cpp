#include "sinks/meilisearch/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <unordered_set>

namespace outboxd::meilisearch {
namespace {

constexpr std::int64_t page_size = 1000;
constexpr std::int64_t overlap = 100;
constexpr std::size_t remembered_max = 20 * page_size;
constexpr int steps_back_max = 1000;

/// Digests of the documents that were read last.
class Recent {
 public:
  bool has(JsonView document) const { return set_.contains(digest(document)); }

  /// False if it was there already.
  bool add(JsonView document) {
    if (!set_.insert(digest(document)).second) return false;
    order_.push_back(digest(document));
    if (order_.size() > remembered_max) {
      set_.erase(order_.front());
      order_.pop_front();
    }
    return true;
  }

 private:
  static std::size_t digest(JsonView document) { return std::hash<std::string_view>()(document.text()); }

  std::unordered_set<std::size_t> set_;
  std::deque<std::size_t> order_;
};

}  // namespace

std::vector<std::string> list_collections(const Server& server) {
  const std::string& prefix = server.settings.index_prefix;
  std::vector<std::string> collections;
  for (std::int64_t offset = 0;; offset += page_size) {
    const auto page = server.client.fetch(fmt::format("/indexes?offset={}&limit={}", offset, page_size));
    const auto indexes = page ? page->view()["results"].elements() : std::vector<JsonView>();
    for (const JsonView index : indexes) {
      const std::string uid = index["uid"].string();
      if (uid.starts_with(prefix) && is_name(uid.substr(prefix.size())) &&
          index["primaryKey"].string() == primary_key) {
        collections.push_back(uid.substr(prefix.size()));
      }
    }
    if (std::ssize(indexes) < page_size) return collections;
  }
}

// Meilisearch pages by offset, so each delete pulls a document past us unseen. Pages therefore overlap, and one counts
// only if it starts with a document that was read before; otherwise we step back until one does.
bool list_stamps(const Server& server, const std::string& collection,
                 const std::function<bool(const std::vector<Stamp>&)>& visit) {
  Recent recent;
  std::int64_t offset = 0;
  std::int64_t step_back = overlap;
  for (int steps_back = 0; steps_back < steps_back_max;) {
    const auto page = server.client.fetch(fmt::format(
        "{}/documents?{}&offset={}&limit={}", server.settings.path_of(collection), stamp_fields, offset, page_size));
    if (!page) return true;
    const auto documents = page->view()["results"].elements();
    if (offset > 0 && (documents.empty() || !recent.has(documents.front()))) {
      offset -= std::min(offset, step_back);
      step_back = std::min(2 * step_back + 1, 5 * page_size);
      ++steps_back;
      continue;
    }

    std::vector<Stamp> stamps;
    for (const JsonView document : documents) {
      if (!recent.add(document)) continue;
      if (auto stamp = server.format.stamp_of(document)) stamps.push_back(std::move(*stamp));
    }
    if (!visit(stamps)) return false;
    if (std::ssize(documents) < page_size) return true;
    offset += page_size - overlap;
    step_back = overlap;
  }
  throw Problem(code::index_unavailable,
                fmt::format("The index {} changes faster than it can be read", server.settings.uid_of(collection)),
                "Try again when fewer records change, or pause the destination meanwhile.");
}

}  // namespace outboxd::meilisearch
