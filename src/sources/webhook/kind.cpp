#include "sources/webhook/kind.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "sources/record_fields.hpp"
#include "sources/source_limits.hpp"
#include "sources/webhook/inbox.hpp"
#include "sources/webhook/providers.hpp"

namespace outboxd {
namespace {

void check_header_name(JsonView value) {
  if (!is_name(value.string())) throw std::invalid_argument("must name a header, such as X-Signature");
}

void check_header_names(JsonView value) {
  std::set<std::string> names;
  for (const JsonView name : value.elements()) {
    check_header_name(name);
    if (!names.insert(to_lower(name.string())).second) throw std::invalid_argument("names a header twice");
  }
  if (names.size() > limits::inbox_headers_max) {
    throw std::invalid_argument(fmt::format("may name at most {} headers", limits::inbox_headers_max));
  }
}

FieldList declare_fields() {
  return {
      {.name = "verify",
       .label = "Provider",
       .help = "Whose way of signing is checked. hmac is any HMAC-SHA256 of the body.",
       .required = true,
       .choices = {"standard", "stripe", "github", "shopify", "hmac"}},
      {.name = "secret",
       .type = FieldType::line,
       .label = "Signing secret",
       .help = "As the provider shows it.",
       .required = true,
       .secret = Secret::whole},
      {.name = "previous_secret",
       .type = FieldType::line,
       .label = "Previous secret",
       .help = "Accepted too, while the provider changes over. null ends that.",
       .secret = Secret::whole},
      collection_field(),
      id_field("A template over the body. A later message with the same result replaces the record. By default, the "
               "provider's id for the message.",
               "{{data.object.id}}"),
      {.name = "headers",
       .type = FieldType::list,
       .label = "Headers to keep",
       .help = "They are stored in the record, under _headers.",
       .example = "X-GitHub-Event",
       .fallback = "[]",
       .check = check_header_names},
      {.name = "tolerance",
       .type = FieldType::duration,
       .label = "Tolerance",
       .help = "For standard and stripe: how far a signature's time may be from the box's.",
       .fallback = R"("5m")",
       .least = Duration(1s).count(),
       .most = Duration(24h).count()},
      {.name = "header",
       .label = "Signature header",
       .help = "For hmac: the header that holds the signature.",
       .example = "X-Signature",
       .check = check_header_name},
      {.name = "encoding",
       .label = "Encoding",
       .help = "For hmac: how the signature is written.",
       .choices = {"hex", "base64"}},
      {.name = "prefix",
       .type = FieldType::line,
       .label = "Prefix",
       .help = "For hmac: what stands before the signature.",
       .example = "sha256="},
      {.name = "id_header",
       .label = "Id header",
       .help = "For hmac: the header that holds the message's id. Without one, a hash of the body is the id.",
       .example = "X-Delivery-Id",
       .check = check_header_name},
  };
}

class WebhookSourceKind final : public SourceKind {
 public:
  const KindTraits& traits() const override { return traits_; }
  bool has_inbox() const override { return true; }
  std::unique_ptr<Inlet> make_inlet(const InletContext& context) const override { return make_inbox(context); }

  void check(JsonView settings, const Fields& given) const override {
    const auto has = [&](const char* name) { return !settings[name].is(JsonType::null); };
    const bool is_hmac = settings["verify"].string() == "hmac";
    for (const char* name : {"header", "encoding"}) {
      if (is_hmac && !has(name)) throw given.invalid(name, "is required where verify is hmac");
    }
    for (const char* name : {"header", "encoding", "prefix", "id_header"}) {
      if (!is_hmac && has(name)) throw given.invalid(name, "applies only where verify is hmac");
    }
    const Provider provider = Provider::of(settings);
    for (const char* name : {"secret", "previous_secret"}) {
      if (!has(name) || !provider.key_of(settings[name].string()).empty()) continue;
      throw given.invalid(name, provider.has_encoded_key ? "must be whsec_ and a key in base64" : "must not be empty");
    }
  }

 private:
  KindTraits traits_{.name = "webhook",
                     .label = "Webhook",
                     .about = "Signed posts from Stripe, GitHub, Shopify and others",
                     .fields = declare_fields()};
};

}  // namespace

std::shared_ptr<const SourceKind> make_webhook_source_kind() { return std::make_shared<WebhookSourceKind>(); }

}  // namespace outboxd
