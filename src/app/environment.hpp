#pragma once

#include <set>
#include <string>

namespace outboxd {

/// Empty if it is not set.
std::string variable(const char* name);

/// Sets the variables of the file `environment` beside `config_file`, as systemd does for the service, but for those
/// that are set already. A file that is missing or not ours to read is passed over. Only the first call does anything,
/// and it must come before any thread.
void load_environment_beside(const std::string& config_file);

/// Throws for an `OUTBOXD_*` variable that is neither `known` nor one that Kubernetes or Docker sets for a service.
void refuse_unknown_variables(const std::set<std::string>& known);

}  // namespace outboxd
