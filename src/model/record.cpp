#include "model/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/problem.hpp"
#include "base/text.hpp"
#include "model/copy_id.hpp"
#include "model/limits.hpp"

namespace outboxd {
namespace {

void check_id_within(std::size_t bytes_max, std::string_view id) {
  if (id.empty() || id.size() > bytes_max) {
    throw Problem(code::invalid_id, fmt::format("An id is 1 to {} bytes long, not {}", bytes_max, id.size()));
  }
  if (!is_utf8(id)) throw Problem(code::invalid_id, "An id must be valid UTF-8");
  if (has_control_character(id)) throw Problem(code::invalid_id, "An id must not hold control characters");
  if (id == "." || id == "..") throw Problem(code::invalid_id, R"(An id must not be "." or "..")");
}

}  // namespace

RecordKey RecordKey::checked(std::string collection, std::string id) {
  check_collection(collection);
  check_stored_id(id);
  return {std::move(collection), std::move(id)};
}

RecordKey RecordKey::of_subject(std::string_view subject) {
  const auto slash = subject.find('/');
  return {std::string(subject.substr(0, slash)), std::string(subject.substr(slash + 1))};
}

bool is_name(std::string_view text) {
  const auto allowed = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' || byte == '-';
  };
  return !text.empty() && text.size() <= limits::name_bytes_max && std::ranges::all_of(text, allowed);
}

void check_name(std::string_view what, std::string_view name) {
  if (is_name(name)) return;
  throw Problem(code::invalid_name, fmt::format("{} is not a valid {} name", quote(name), what),
                fmt::format("Use 1 to {} letters, digits, _ or -.", limits::name_bytes_max));
}

void check_collection(std::string_view collection) {
  check_name("collection", collection);
  if (collection == "outboxd") throw Problem(code::reserved_name, "The collection name \"outboxd\" is reserved");
}

void check_record_id(std::string_view id) { check_id_within(limits::id_bytes_max, id); }

void check_stored_id(std::string_view id) {
  const bool may_be_long_copy =
      id.size() > limits::id_bytes_max && id.size() <= copy_id_bytes_max && is_name(id.substr(0, id.find(owner_mark)));
  check_id_within(may_be_long_copy ? copy_id_bytes_max : limits::id_bytes_max, id);
}

void check_record_data(JsonView data) {
  if (!data.is(JsonType::object)) {
    throw Problem(code::not_an_object, "A record must be a JSON object", R"(Wrap the value, as in {"value":…}.)");
  }
  if (data.text().size() > limits::record_bytes_max) {
    throw Problem(code::record_too_large, fmt::format("A record is at most {}; this one is {} bytes",
                                                      format_size(limits::record_bytes_max), data.text().size()));
  }
}

}  // namespace outboxd
