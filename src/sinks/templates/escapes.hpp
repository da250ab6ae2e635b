#pragma once

#include <string>
#include <string_view>

#include "sinks/templates/template.hpp"

// One `Escape` for each place where a value can land. JSON has `JsonTemplate`. Only HTML heeds a raw tag.
namespace outboxd {

std::string as_text(std::string_view value, Tag tag);
std::string as_html(std::string_view value, Tag tag);

/// For a URL's query and for a form: all but letters, digits and `-._~` is percent-encoded.
std::string as_form_value(std::string_view value, Tag tag);

/// The same, but it refuses a value that is empty, `.` or `..`, which would name another resource.
std::string as_path_segment(std::string_view value, Tag tag);

/// Line breaks and other control characters become spaces.
std::string as_header_value(std::string_view value, Tag tag);

/// Percent-encodes `/`, `+`, `#`, `%`, a leading `$`, and the characters for which a broker may hang up.
std::string as_mqtt_level(std::string_view value, Tag tag);

/// Percent-encodes `.`, `*`, `>`, `%`, a leading `$`, spaces and control characters. No token may be empty, so that
/// gives `_`. An event's `type` is dotted names by design, and gives a token for each.
std::string as_nats_token(std::string_view value, Tag tag);

}  // namespace outboxd
