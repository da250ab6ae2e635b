#include "api/write_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "http/preconditions.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

std::vector<Seq> versions_in(const char* header, const EntityTags& given) {
  if (!given.is_well_formed) {
    throw Problem(code::invalid_header, fmt::format(R"({} must be * or a record's ETag, such as "42")", header));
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
  if (const auto wanted = EntityTags::of(request, "If-Match")) {
    expected.must_exist = true;
    expected.at_one_of = versions_in("If-Match", *wanted);
    if (wanted->is_any) expected.at_one_of.reset();
  }
  if (const auto known = EntityTags::of(request, "If-None-Match")) {
    expected.at_none_of = versions_in("If-None-Match", *known);
    if (known->is_any) expected.at_one_of = {{Seq{}}};
  }
  return expected;
}

std::optional<Idempotency> read_idempotency(const Request& request, std::string_view body) {
  auto key = request.header("Idempotency-Key");
  if (!key) return std::nullopt;
  if (key->empty() || key->size() > limits::idempotency_key_bytes_max) {
    throw Problem(code::invalid_header,
                  fmt::format("Idempotency-Key must be 1 to {} bytes long", limits::idempotency_key_bytes_max));
  }
  const std::string_view path = request.target().substr(0, request.target().find('?'));
  return Idempotency{std::move(*key), sha256({request.method(), " ", path, " ", body})};
}

std::string read_traceparent(const Request& request) {
  // It is passed on in a header of ours, so only the exact form passes.
  constexpr std::string_view form = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  std::string value = request.header("traceparent").value_or("");
  const auto fits = [](char wanted, char given) {
    return wanted == '-' ? given == '-' : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  };
  if (!std::ranges::equal(form, value, fits)) value.clear();
  return value;
}

std::optional<Duration> read_wait(const Call& call) {
  const auto text = call.text("wait");
  if (!text) return std::nullopt;
  const auto wait = parse_duration(*text);
  if (!wait || *wait > limits::wait_max) {
    throw invalid_parameter("wait", "must be a duration such as 2s, of at most " + format_duration(limits::wait_max));
  }
  return wait;
}

}  // namespace outboxd
