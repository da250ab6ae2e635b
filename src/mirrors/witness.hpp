// A database with no queue has either lost its queue, or is an older copy that was put in place by hand. A file beside
// it, which says how far the box had come, tells the two apart for a mirror that cannot be asked.
#pragma once

#include "store/store.hpp"

namespace outboxd {

/// Notes that history was lost, unless the witness shows otherwise. Then brings the witness up to date.
void consult_witness(Store& store);

}  // namespace outboxd
