#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

/// Why a template's dotted path can never lead anywhere in an event. Empty if it can.
std::optional<std::string> event_path_fault(std::string_view path);

}  // namespace outboxd
