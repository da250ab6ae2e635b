// A destination's ETag, by which a change or an action is pinned to the settings that its sender saw.
#pragma once

#include <optional>
#include <string>

#include "api/routes.hpp"
#include "model/destination.hpp"

namespace outboxd {

/// Changes with the settings, secrets included, and differs for one that was made again under the same name.
std::string tag_of(const Destination& destination);

/// Throws unless the request's conditions hold for that destination, or if it has some and names none.
void check_destination_conditions(Api& api, const Call& call, const std::optional<std::string>& name);

}  // namespace outboxd
