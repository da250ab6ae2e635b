#include "sinks/outboxd/kind.hpp"

#include <stdexcept>

#include "sinks/link_fields.hpp"
#include "sinks/outboxd/sink.hpp"
#include "sinks/shared_fields.hpp"

namespace outboxd {
namespace {

void check_url(JsonView url) {
  if (url.string().find_first_of("?#") != std::string::npos) {
    throw std::invalid_argument("must be the box's address, with no query or fragment");
  }
}

FieldList declare() {
  return {
      box_url_field(),
      {.name = "token",
       .type = FieldType::line,
       .label = "Token",
       .help = "One of the other box's, made for this box alone, with COLLECTION:mirror for each collection.",
       .required = true,
       .secret = Secret::whole,
       .role = FieldRole::credential},
      {.name = "batch_wait",
       .type = FieldType::duration,
       .label = "Batch wait",
       .help = "How long a change may wait for its batch to fill.",
       .example = "5m",
       .fallback = R"("0s")",
       .most = Duration(1h).count()},
      ca_file_field(),
      client_certificate_field(),
      client_key_field(),
      proxy_field(),
  };
}

}  // namespace

Field box_url_field() {
  return url_field({.name = "url",
                    .label = "URL",
                    .help = "The other box's address.",
                    .example = "https://hq.example.com",
                    .required = true,
                    .role = FieldRole::address,
                    .check = check_url},
                   {"http", "https"});
}

const KindTraits& OutboxdKind::traits() const {
  static const KindTraits traits{.name = "outboxd",
                                 .label = "Another box",
                                 .about = "A copy of the records at head office",
                                 .is_mirror = true,
                                 .hears_of_erasures = true,
                                 .fields = declare()};
  return traits;
}

std::shared_ptr<Sink> OutboxdKind::make_sink(const SinkContext& context) const {
  return std::make_shared<up::UpSink>(context, carry_, self_);
}

JsonText OutboxdKind::complete(JsonText fields, const Fields& given) const {
  check_client_identity(fields.view(), given);
  return fields;
}

std::shared_ptr<const Kind> make_outboxd_kind(Network& network) {
  return std::make_shared<OutboxdKind>([&network](HttpRequest request, std::function<void(HttpReply)> done) {
    return send_http(network, std::move(request), std::move(done));
  });
}

}  // namespace outboxd
