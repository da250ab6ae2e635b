// Whole files through standard input and output, for commands that take `-` in place of a name.
#pragma once

#include <string>

namespace outboxd {

class StopSignals;

bool means_standard_output(const std::string& name);
/// Throws a `UsageError` if the stream is a terminal.
void refuse_terminal(int stream);

// Each throws a `Problem` unless all was copied.
void copy_to_standard_output(const std::string& path, const StopSignals& signals);
void copy_from_standard_input(const std::string& path);

}  // namespace outboxd
