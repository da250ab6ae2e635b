#include "api/destination_tag.hpp"

#include "base/crypto.hpp"
#include "base/text.hpp"
#include "delivery/view.hpp"
#include "http/preconditions.hpp"

namespace outboxd {

std::string tag_of(const Destination& destination) {
  constexpr std::size_t tag_bytes = 12;
  const std::string id = std::to_string(static_cast<std::int64_t>(destination.id));
  return hex_encode(sha256({id, destination.spec().text()}).substr(0, tag_bytes));
}

void check_destination_conditions(Api& api, const Call& call, const std::optional<std::string>& name) {
  if (!name && EntityTags::of(call.request, param::if_match)) {
    throw Problem(code::invalid_header, "If-Match is for a destination's ETag, so it needs the field destination");
  }
  const auto lane = name ? api.deliveries.find_lane(*name) : std::nullopt;
  lane ? check_preconditions_on_tag(call.request, tag_of(lane->destination()))
       : check_preconditions(call.request, false);
}

}  // namespace outboxd
