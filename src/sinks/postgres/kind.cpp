#include "sinks/postgres/kind.hpp"

#include "net/network.hpp"
#include "sinks/postgres/sink.hpp"

namespace outboxd {
namespace {

class PostgresKind final : public Kind {
 public:
  explicit PostgresKind(Network& network) : network_(network) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "postgres",
                                   .label = "PostgreSQL",
                                   .about = "A table per collection",
                                   .is_mirror = true,
                                   .fields = postgres::Settings::declare()};
    return traits;
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override {
    return std::make_shared<postgres::PostgresSink>(context, network_.policy(), closer_);
  }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    postgres::Settings::check(fields.view(), given);
    return fields;
  }

  Network& network_;
  mutable BackgroundCloser closer_;
};

}  // namespace

std::shared_ptr<const Kind> make_postgres_kind(Network& network) { return std::make_shared<PostgresKind>(network); }

}  // namespace outboxd
