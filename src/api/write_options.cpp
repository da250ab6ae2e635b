#include "api/write_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "api/parameters.hpp"
#include "base/crypto.hpp"
#include "base/text.hpp"
#include "http/preconditions.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace param {

const DurationParameter wait({.name = "wait",
                              .help = "Holds the reply until every search index that takes the record has it",
                              .most = limits::wait_max.count()});
const HeaderParameter idempotency_key({.name = "Idempotency-Key",
                                       .help = "A repeat within 24 hours gets the first receipt",
                                       .schema = string_schema(limits::idempotency_key_bytes_max)});
const HeaderParameter traceparent({.name = "traceparent", .help = "W3C trace context"});

}  // namespace param

namespace {

std::vector<Seq> versions_in(const HeaderParameter& header, const EntityTags& given) {
  if (!given.is_well_formed) {
    throw Problem(code::invalid_header, fmt::format(R"({} must be * or a record's ETag, such as "42")", header.name));
  }
  std::vector<Seq> versions;
  for (const std::string& tag : given.tags) {
    // Any other tag is well formed, and matches no record.
    const auto version = parse_integer(tag);
    if (version && *version > 0 && std::to_string(*version) == tag) versions.push_back(Seq{*version});
  }
  return versions;
}

}  // namespace

Precondition read_precondition(const Request& request) {
  Precondition expected;
  if (const auto wanted = EntityTags::of(request, param::if_match)) {
    expected.must_exist = true;
    expected.at_one_of = versions_in(param::if_match, *wanted);
    if (wanted->is_any) expected.at_one_of.reset();
  }
  if (const auto known = EntityTags::of(request, param::if_none_match)) {
    expected.at_none_of = versions_in(param::if_none_match, *known);
    if (known->is_any) expected.at_one_of = {{Seq{}}};
  }
  return expected;
}

std::optional<Idempotency> read_idempotency(const Call& call, std::string_view body) {
  auto key = call.get(param::idempotency_key);
  if (!key) return std::nullopt;
  if (key->empty() || key->size() > limits::idempotency_key_bytes_max) {
    throw Problem(code::invalid_header,
                  fmt::format("Idempotency-Key must be 1 to {} bytes long", limits::idempotency_key_bytes_max));
  }
  const Request& request = call.request;
  const std::string_view path = request.target().substr(0, request.target().find('?'));
  return Idempotency{std::move(*key), sha256({request.method(), " ", path, " ", body})};
}

std::string read_traceparent(const Call& call) {
  // It is passed on in a header of ours, so only the exact form passes.
  constexpr std::string_view form = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  std::string value = call.get(param::traceparent).value_or("");
  const auto fits = [](char wanted, char given) {
    return wanted == '-' ? given == '-' : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  };
  if (!std::ranges::equal(form, value, fits)) value.clear();
  return value;
}

}  // namespace outboxd
