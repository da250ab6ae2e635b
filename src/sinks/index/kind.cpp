#include "sinks/index/kind.hpp"

#include "sinks/index/sink.hpp"

namespace outboxd {
namespace {

class IndexKind final : public Kind {
 public:
  IndexKind(std::string path, std::string vfs) : path_(std::move(path)), vfs_(std::move(vfs)) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "index",
                                   .label = "Built-in search",
                                   .about = "Full text, on this box",
                                   .is_index = true,
                                   .is_local = true};
    return traits;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    std::call_once(started_, [&] {
      file_.emplace(path_, vfs_, context.lineage);
      writer_.emplace(*file_);
    });
    return std::make_shared<IndexSink>(context, *file_, *writer_);
  }

 private:
  std::string path_;
  std::string vfs_;
  mutable std::once_flag started_;
  mutable std::optional<SearchFile> file_;
  mutable std::optional<IndexWriter> writer_;
};

}  // namespace

std::shared_ptr<const Kind> make_index_kind(const std::string& path, const std::string& vfs) {
  return std::make_shared<IndexKind>(path, vfs);
}

}  // namespace outboxd
