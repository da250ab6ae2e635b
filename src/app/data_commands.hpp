#pragma once

#include "app/command.hpp"

namespace outboxd {

// The commands that work on a data folder's files.

Command backup_command();
Command restore_command();
Command check_command();

}  // namespace outboxd
