#pragma once

#include "app/command.hpp"

namespace outboxd {

Command token_command();

}  // namespace outboxd
