#include "http/preconditions.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace outboxd {
namespace param {

const HeaderParameter if_match({.name = "If-Match",
                                .help = "412 unless what is there has one of these ETags. `*` stands for any"});
const HeaderParameter if_none_match({.name = "If-None-Match",
                                     .help = "If what is there has one of these ETags, a read gets 304 and a write "
                                             "412. `*` stands for any, so a PUT only creates"});

}  // namespace param

namespace {

/// Takes the first member off a list. A tag may hold commas.
std::string_view take_member(std::string_view& list) {
  std::size_t end = 0;
  for (bool in_quotes = false; end < list.size() && (in_quotes || list[end] != ','); ++end) {
    if (list[end] == '"') in_quotes = !in_quotes;
  }
  const std::string_view member = trim(list.substr(0, end));
  list.remove_prefix(std::min(end + 1, list.size()));
  return member;
}

std::optional<std::string_view> unquoted(std::string_view tag) {
  if (!tag.starts_with('"') || tag.find('"', 1) != tag.size() - 1) return std::nullopt;
  return tag.substr(1, tag.size() - 2);
}

bool matches(const EntityTags& given, std::optional<std::string_view> tag) {
  return given.is_any || (tag && std::ranges::count(given.tags, *tag) > 0);
}

Problem does_not_hold(const HeaderParameter& header) {
  return {code::version_conflict, header.name + " does not hold for what is there now", "Read it again."};
}

}  // namespace

std::optional<EntityTags> EntityTags::of(const Request& request, const HeaderParameter& header) {
  const auto value = request.header(header.name.c_str());
  if (!value) return std::nullopt;
  const bool takes_weak = &header == &param::if_none_match;
  EntityTags given{.is_well_formed = !value->empty()};
  for (std::string_view rest = *value; !rest.empty();) {
    const std::string_view member = take_member(rest);
    const bool is_weak = member.starts_with("W/");
    if (const auto tag = unquoted(member.substr(is_weak ? 2 : 0))) {
      if (!is_weak || takes_weak) given.tags.emplace_back(*tag);
    } else if (const auto number = parse_integer(member)) {
      given.tags.push_back(std::to_string(*number));
    } else if (member == "*") {
      given.is_any = true;
    } else if (!member.empty()) {
      given.is_well_formed = false;
    }
  }
  return given;
}

Reply apply_preconditions(const Request& request, Reply reply) {
  if (reply.status / 100 != 2) return reply;
  std::optional<std::string_view> tag;
  for (const auto& [name, value] : reply.headers) {
    if (name == "ETag") tag = unquoted(value);
  }
  if (const auto wanted = EntityTags::of(request, param::if_match); wanted && !matches(*wanted, tag)) {
    throw does_not_hold(param::if_match);
  }
  if (const auto known = EntityTags::of(request, param::if_none_match); known && matches(*known, tag)) {
    return {.status = 304, .headers = std::move(reply.headers)};
  }
  return reply;
}

void check_preconditions(const Request& request, bool exists) {
  if (const auto wanted = EntityTags::of(request, param::if_match); wanted && !(wanted->is_any && exists)) {
    throw does_not_hold(param::if_match);
  }
  if (const auto known = EntityTags::of(request, param::if_none_match); known && known->is_any && exists) {
    throw does_not_hold(param::if_none_match);
  }
}

void check_preconditions_on_tag(const Request& request, std::string_view tag) {
  if (const auto wanted = EntityTags::of(request, param::if_match); wanted && !matches(*wanted, tag)) {
    throw does_not_hold(param::if_match);
  }
  if (const auto known = EntityTags::of(request, param::if_none_match); known && matches(*known, tag)) {
    throw does_not_hold(param::if_none_match);
  }
}

}  // namespace outboxd
