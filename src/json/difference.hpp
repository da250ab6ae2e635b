// What an update changed. It is kept as `{"changed":[names],"previous":{old values}}`, of top-level fields. One that
// the update added is named and has no old value.
#pragma once

#include <string>

#include "json/view.hpp"

namespace outboxd {

/// Whether they differ in nothing but spelling: `1.0` is `1`, and the order of an object's members does not count.
bool is_same_value(JsonView left, JsonView right);

/// Both are objects.
std::string describe_change(JsonView before, JsonView after);

/// The object as it was before the change, but for the order of its members.
JsonText undo_change(JsonView after, JsonView change);

}  // namespace outboxd
