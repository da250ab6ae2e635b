#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace outboxd {

/// Why a path that is going to be made is not what its writer meant: it is an address such as `s3://bucket` or
/// `host:/folder`, a `-`, or starts with a `~` that no shell expanded. It reads on from the name of the setting.
std::optional<std::string> why_not_a_local_path(std::string_view path);

}  // namespace outboxd
