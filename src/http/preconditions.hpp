// If-Match and If-None-Match, as in section 13 of RFC 9110. Nothing here has a date of modification, so the headers
// that name one are ignored.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "http/exchange.hpp"
#include "http/parameter.hpp"

namespace outboxd {
namespace param {

/// They hold for every route. One lists them where they are of use.
extern const HeaderParameter if_match;
extern const HeaderParameter if_none_match;

}  // namespace param

/// The value of one of the two headers.
struct EntityTags {
  /// Empty if the request lacks the header. `If-Match` compares strongly, so its weak tags are left out.
  static std::optional<EntityTags> of(const Request& request, const HeaderParameter& header);

  /// It holds `*`.
  bool is_any = false;
  /// Without their quotes. A bare number counts as a tag.
  std::vector<std::string> tags;
  bool is_well_formed = true;
};

/// For a read: 304 or a `version_conflict` in place of a successful reply, if its `ETag` calls for that.
Reply apply_preconditions(const Request& request, Reply reply);

/// For a write to something that has no `ETag`. Throws `version_conflict` unless the request's conditions hold.
void check_preconditions(const Request& request, bool exists);
/// The same for something that is there, and has this tag, given without its quotes.
void check_preconditions_on_tag(const Request& request, std::string_view tag);

}  // namespace outboxd
