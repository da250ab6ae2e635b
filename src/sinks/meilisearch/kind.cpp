#include "sinks/meilisearch/kind.hpp"

#include "model/destination.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/meilisearch/sink.hpp"

namespace outboxd {
namespace {

class MeilisearchKind final : public Kind {
 public:
  explicit MeilisearchKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "meilisearch",
                                   .label = "Meilisearch",
                                   .about = "An index per collection",
                                   .is_mirror = true,
                                   .is_search_index = true,
                                   .fields = meilisearch::Settings::declare()};
    return traits;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    return std::make_shared<meilisearch::MeilisearchSink>(meilisearch::Settings::read(context.settings().view()),
                                                          context, network_);
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    check_client_identity(fields.view(), given);
    return fields;
  }

  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_meilisearch_kind(Network& network) {
  return std::make_shared<MeilisearchKind>(network);
}

}  // namespace outboxd
