#pragma once

#include "app/arguments.hpp"

namespace outboxd {

/// Wires the whole server together, and runs it until a signal stops it. Returns the exit code.
int serve(const Arguments& arguments);

}  // namespace outboxd
