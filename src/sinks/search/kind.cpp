#include "sinks/search/kind.hpp"

#include "sinks/search/purge.hpp"
#include "sinks/search/sink.hpp"

namespace outboxd {
namespace {

class SearchKind final : public Kind, public Erasable {
 public:
  SearchKind(std::string path, std::string vfs) : path_(std::move(path)), vfs_(std::move(vfs)) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "index",
                                   .label = "Built-in search",
                                   .about = "Full text, on this box",
                                   .is_mirror = true,
                                   .is_search_index = true,
                                   .is_local = true};
    return traits;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    start(context.lineage);
    return std::make_shared<SearchSink>(context, *file_, *writer_);
  }

  void withdraw(const Erasure& erasure) const override {
    start(erasure.lineage);
    remove_erased(*file_, *writer_, erasure.subjects);
  }

  std::unique_ptr<Wipe> begin_wipe(const Erasure& erasure) const override {
    start(erasure.lineage);
    return std::make_unique<SearchPurge>(*file_, *writer_);
  }

 private:
  void start(const std::string& lineage) const {
    std::call_once(started_, [&] {
      file_.emplace(path_, vfs_, lineage);
      writer_.emplace(*file_);
    });
  }

  std::string path_;
  std::string vfs_;
  mutable std::once_flag started_;
  mutable std::optional<SearchFile> file_;
  mutable std::optional<SearchWriter> writer_;
};

}  // namespace

std::shared_ptr<const Kind> make_search_kind(const std::string& path, const std::string& vfs) {
  return std::make_shared<SearchKind>(path, vfs);
}

}  // namespace outboxd
