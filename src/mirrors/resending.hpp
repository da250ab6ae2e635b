// What stands in for a comparison where a mirror cannot be listed.
#pragma once

#include <atomic>

#include "model/destination.hpp"
#include "store/store.hpp"

namespace outboxd {

/// Owes the mirror every record that it takes, and if `removes_others` the removal of each other one in its
/// collections. Returns how many it takes.
std::int64_t resend_records(Store& store, const Destination& mirror, bool removes_others,
                            const std::atomic<bool>& stopping);

/// Owes the mirror the records that changes of its filter have added or taken away. Quick if there are none.
void resend_for_new_filter(Store& store, const Destination& mirror, const std::atomic<bool>& stopping);

}  // namespace outboxd
