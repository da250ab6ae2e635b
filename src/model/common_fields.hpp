#pragma once

#include "model/kind.hpp"

namespace outboxd {

/// Describes, for forms, the settings that a destination of this kind has beside the kind's own. `Destination::read`
/// checks them, and a test holds the two together.
FieldList common_fields(const KindTraits& kind);

/// Those of them that mean something else where workers pull.
FieldList lease_fields();

}  // namespace outboxd
