#pragma once

#include "app/arguments.hpp"
#include "app/toml_file.hpp"

namespace outboxd {

/// Every setting as one JSON object, not yet checked. Flags beat `OUTBOXD_*` variables, which beat the file, which
/// beats the presets. Throws a `Problem` for a file that cannot be read, or a variable that is no setting.
JsonText gather_settings(const Arguments& arguments, FileVariables& variables);

}  // namespace outboxd
