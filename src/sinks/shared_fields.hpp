#pragma once

#include <string_view>
#include <vector>

#include "model/field.hpp"

// Declarations that several kinds have in common.
namespace outboxd {

/// `field` as a URL with one of the schemes, whose credentials are masked. Its own `check` comes after that one.
Field url_field(Field field, std::vector<std::string_view> schemes);

Field ca_file_field();
Field username_field();
Field password_field();

}  // namespace outboxd
