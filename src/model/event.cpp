#include "model/event.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/crypto.hpp"
#include "base/problem.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "model/erased.hpp"
#include "model/limits.hpp"
#include "model/moved_event.hpp"

namespace outboxd {
namespace {

constexpr std::string_view id_prefix = "evt_";
constexpr std::size_t seq_digits = 11;
constexpr std::size_t random_digits = 13;
/// No seq has this for its first digit.
constexpr char fixed_mark = 'z';
constexpr std::size_t id_bytes = id_prefix.size() + seq_digits + random_digits;

/// What follows a key in an event's body. No string before `data` can hold the mark, as its quotes would be escaped.
std::string_view after(std::string_view body, std::string_view mark) {
  return body.substr(body.find(mark) + mark.size());
}

std::string id_of(std::uint64_t seq, std::uint64_t random) {
  std::string id(id_prefix);
  return id.append(base32_digits(seq, seq_digits)).append(base32_digits(random, random_digits));
}

}  // namespace

Fact Fact::of_record(const RecordKey& key, std::string_view verb, JsonView data) {
  return {(key.collection + '.').append(verb), key.subject(), true, data};
}

Event Event::make(const Fact& fact, Seq seq, std::uint64_t random, WallTime time, std::string_view source) {
  const std::string id = fact.id.empty() ? id_of(static_cast<std::uint64_t>(seq), random) : fact.id;

  JsonWriter body;
  body.reserve(fact.data.text().size() + 320);
  body.begin_object().field("id", id).field("seq", seq).field("type", fact.type).field("timestamp", time);
  body.field("source", source).field("subject", fact.subject);
  if (fact.about_record) {
    const std::string_view subject = fact.subject.value();
    const std::size_t slash = subject.find('/');
    body.field("collection", subject.substr(0, slash)).field("record_id", subject.substr(slash + 1));
  }
  if (fact.erased) body.field("erased", true);
  body.field("data", fact.data).end_object();
  return {seq, fact.type, fact.subject, fact.about_record, body.take(), {}, fact.change};
}

std::string_view Event::id() const { return after(body, R"({"id":")").substr(0, id_bytes); }

WallTime Event::timestamp() const {
  const auto rest = after(body, R"(,"timestamp":")");
  return parse_time(rest.substr(0, rest.find('"'))).value_or(WallTime());
}

JsonView Event::data() const {
  const auto rest = after(body, R"(,"data":)");
  return JsonView::trusted(rest.substr(0, rest.size() - (shows_change ? change.size() : 1)));
}

void Event::show_change() {
  if (change.empty() || shows_change) return;
  body.back() = ',';
  body.append(change, 1);
  shows_change = true;
}

bool Event::is_record(std::string_view verb) const {
  return about_record && std::string_view(type).substr(type.rfind('.') + 1) == verb;
}

bool Event::is_erasure() const { return is_record("deleted") && is_erased(*this); }

std::string body_at(const Event& event, Seq seq) {
  const std::size_t type_at = event.body.find(R"(,"type":)");
  std::string id = event.json()["id"].string();
  if (type_at == std::string::npos || id.size() != id_bytes) return event.body;
  if (!is_fixed_event_id(id)) {
    id.replace(id_prefix.size(), seq_digits, base32_digits(static_cast<std::uint64_t>(seq), seq_digits));
  }
  return fmt::format(R"({{"id":"{}","seq":{}{})", id, number(seq), event.body.substr(type_at));
}

std::string fixed_event_id(std::uint64_t high, std::uint64_t low) {
  std::string id = id_of(high, low);
  id[id_prefix.size()] = fixed_mark;
  return id;
}

bool is_fixed_event_id(std::string_view id) { return id.size() == id_bytes && id[id_prefix.size()] == fixed_mark; }

std::optional<Seq> seq_of_event_id(std::string_view id) {
  if (id.size() != id_bytes || !id.starts_with(id_prefix) || is_fixed_event_id(id)) return std::nullopt;
  const auto seq = parse_base32_digits(id.substr(id_prefix.size(), seq_digits));
  return seq ? std::optional(static_cast<Seq>(*seq)) : std::nullopt;
}

bool is_own_type(std::string_view type) { return type.starts_with("outboxd."); }

void check_emitted(const Fact& fact) {
  if (fact.type.size() > limits::type_bytes_max || !std::ranges::all_of(split(fact.type, '.'), is_name)) {
    throw Problem(
        code::invalid_name, fmt::format("{} is not a valid event type", quote(fact.type)),
        fmt::format("Join names of letters, digits, _ or - with dots, in at most {} bytes.", limits::type_bytes_max));
  }
  if (is_own_type(fact.type)) throw Problem(code::reserved_name, "Event types under \"outboxd.\" are reserved");
  if (fact.subject && (fact.subject->empty() || fact.subject->size() > limits::subject_bytes_max ||
                       has_control_character(*fact.subject))) {
    throw Problem(code::invalid_field,
                  fmt::format("subject must be 1 to {} bytes with no control characters", limits::subject_bytes_max));
  }
  if (fact.data.text().size() > limits::record_bytes_max) {
    throw Problem(code::record_too_large, "An event's data is at most " + format_size(limits::record_bytes_max));
  }
}

}  // namespace outboxd
