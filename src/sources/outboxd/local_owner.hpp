#pragma once

#include "sources/outboxd/owner.hpp"

namespace outboxd {
class Database;
class Store;
}  // namespace outboxd

namespace outboxd::follow {

/// This box, as its followers see it. It keeps nothing about them. Callable from any thread.
class LocalOwner final : public Owner {
 public:
  /// An answer ends once it holds `page_bytes` of changes.
  explicit LocalOwner(Store& store, std::size_t page_bytes = 256 * std::size_t{1024})
      : store_(store), page_bytes_(page_bytes) {}

  Changes changes(const ChangesAsked& asked) override;
  Comparison compare(const Stretch& stretch, const std::vector<Span>& spans) override;
  Differences differences(const Stretch& stretch, const std::string& through, const std::vector<Digest>& held) override;
  Erasures erased(const std::string& collection, const std::vector<std::string>& ids, Seq after) override;

 private:
  Sender sender(Database& database) const;

  Store& store_;
  std::size_t page_bytes_;
};

}  // namespace outboxd::follow
