#include "sources/outboxd/kind.hpp"

#include <fmt/core.h>

#include <set>
#include <stdexcept>

#include "collections/followed.hpp"
#include "model/limits.hpp"
#include "model/query/where.hpp"
#include "net/network.hpp"
#include "sinks/link_fields.hpp"
#include "sinks/outboxd/kind.hpp"
#include "sinks/shared_fields.hpp"
#include "sources/outboxd/remote_owner.hpp"
#include "sources/record_fields.hpp"

namespace outboxd {
namespace {

/// It bounds the follower's memory, and how long a till's write waits behind it.
constexpr std::size_t commit_bytes = 2 * mib;

void check_collections(JsonView list) {
  const auto names = list.elements();
  if (names.empty() || names.size() > follow::collections_max) {
    throw std::invalid_argument(fmt::format("must name 1 to {} collections", follow::collections_max));
  }
  std::set<std::string> seen;
  for (const JsonView name : names) {
    collection_field().check(name);
    if (!seen.insert(name.string()).second) throw std::invalid_argument(fmt::format("names {} twice", name.string()));
  }
}

void check_where(JsonView where) {
  if (where.text().size() > follow::where_bytes_max) {
    throw std::invalid_argument("must be at most " + format_size(follow::where_bytes_max));
  }
  Where::of_records(where);
}

FieldList declare() {
  return {
      box_url_field(),
      {.name = "token",
       .type = FieldType::line,
       .label = "Token",
       .help = "One of the other box's, that may read the collections.",
       .prominent = true,
       .secret = Secret::whole,
       .role = FieldRole::credential},
      {.name = "collections",
       .type = FieldType::list,
       .label = "Collections",
       .help = "Each becomes a read-only copy of the other box's. What it holds here besides is deleted.",
       .example = "prices",
       .required = true,
       .check = check_collections},
      {.name = "where",
       .type = FieldType::object,
       .label = "Where",
       .help = "Only the records that match this filter.",
       .example = R"({"region":"north"})",
       .check = check_where},
      {.name = "every",
       .type = FieldType::duration,
       .label = "Every",
       .help = "How often it asks for changes.",
       .fallback = R"("5s")",
       .prominent = true,
       .least = Duration(100ms).count(),
       .most = Duration(24h).count()},
      {.name = "at_most",
       .type = FieldType::integer,
       .label = "Own records to replace",
       .help = "How many records that were written here may give way when it begins to follow their collections.",
       .fallback = "0",
       .most = number(seq_max)},
      {.name = "timeout",
       .type = FieldType::duration,
       .label = "Timeout",
       .help = "For connecting, and for a spell in which nothing moves. A slow transfer takes its time.",
       .fallback = R"("30s")",
       .least = Duration(1s).count(),
       .most = Duration(limits::timeout_max).count()},
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
      proxy_field(),
  };
}

class OutboxdSourceKind final : public SourceKind {
 public:
  OutboxdSourceKind(follow::Reach reach, std::size_t batch_bytes)
      : reach_(std::move(reach)), batch_bytes_(batch_bytes) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{
        .name = "outboxd", .label = "Another box", .about = "A copy of its collections", .fields = declare()};
    return traits;
  }

  void check(JsonView settings, const Fields& given) const override { check_client_identity(settings, given); }

  std::unique_ptr<Inlet> make_inlet(const InletContext& context) const override {
    return std::make_unique<follow::Follower>(context, reach_, batch_bytes_);
  }

  std::optional<Following> following(JsonView settings) const override {
    return Following{Fields(settings).strings("collections").value(), settings["at_most"].integer().value_or(0)};
  }

 private:
  const follow::Reach reach_;
  const std::size_t batch_bytes_;
};

}  // namespace

std::shared_ptr<const SourceKind> make_outboxd_source_kind(Network& network) {
  const auto reach = [&network](const InletContext& context, const std::atomic<bool>& stopping) {
    Fields fields(context.settings);
    return std::make_unique<follow::RemoteOwner>(link_of(context.settings, fields.duration("timeout").value()),
                                                 fields.string("token"), network.policy(), stopping);
  };
  return make_outboxd_source_kind(reach, commit_bytes);
}

std::shared_ptr<const SourceKind> make_outboxd_source_kind(follow::Reach reach, std::size_t batch_bytes) {
  return std::make_shared<OutboxdSourceKind>(std::move(reach), batch_bytes);
}

}  // namespace outboxd
