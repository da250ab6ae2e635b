#include "app/kinds.hpp"

#include "sinks/kafka/kind.hpp"
#include "sinks/mail/kind.hpp"
#include "sinks/meilisearch/kind.hpp"
#include "sinks/mqtt/kind.hpp"
#include "sinks/nats/kind.hpp"
#include "sinks/outboxd/kind.hpp"
#include "sinks/postgres/kind.hpp"
#include "sinks/pull/kind.hpp"
#include "sinks/rest/kind.hpp"
#include "sinks/search/kind.hpp"
#include "sinks/webhook/kind.hpp"
#include "sources/mqtt/kind.hpp"
#include "sources/outboxd/kind.hpp"
#include "sources/webhook/kind.hpp"

namespace outboxd {

Kinds all_kinds(Network& network, const DataFolder& folder) {
  return {make_webhook_kind(network),     make_search_kind(folder.search()),
          make_meilisearch_kind(network), make_mail_kind(network),
          make_kafka_kind(network),       make_mqtt_kind(network),
          make_nats_kind(network),        make_pull_kind(),
          make_rest_kind(network),        make_postgres_kind(network),
          make_outboxd_kind(network)};
}

SourceKinds all_source_kinds(Network& network) {
  return {make_webhook_source_kind(), make_mqtt_source_kind(network), make_outboxd_source_kind(network)};
}

}  // namespace outboxd
