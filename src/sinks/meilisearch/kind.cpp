#include "sinks/meilisearch/kind.hpp"

#include "domain/destination.hpp"
#include "sinks/meilisearch/sink.hpp"

namespace outboxd {
namespace {

class MeilisearchKind final : public Kind {
 public:
  explicit MeilisearchKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "meilisearch",
                                   .is_index = true,
                                   .secrets = {{"api_key"}, {"url", SecretField::Part::credentials}},
                                   .address_fields = {"url", "index_prefix"}};
    return traits;
  }

  void read_fields(Fields& fields, JsonWriter& out) const override { meilisearch::Settings::read(fields).write(out); }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    Fields fields(context.destination.fields.view());
    return std::make_shared<meilisearch::MeilisearchSink>(meilisearch::Settings::read(fields), context, network_);
  }

 private:
  Network& network_;
};

}  // namespace

std::shared_ptr<const Kind> make_meilisearch_kind(Network& network) {
  return std::make_shared<MeilisearchKind>(network);
}

}  // namespace outboxd
