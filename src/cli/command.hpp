#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "app/arguments.hpp"

namespace outboxd {

struct Option {
  /// `--flag`, or a capitalised name for a positional argument. `--` stands for all the words after that mark,
  /// untouched.
  std::string name;
  /// What the help calls its value. Empty for a switch.
  std::string value;
  std::string help;
  bool required = false;
  bool repeats = false;
};

/// Ends the program with exit code 2. Any other exception ends it with 1.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Command {
  std::string name;
  std::string help;
  /// Lines to show under the help.
  std::vector<std::string> examples;
  std::vector<Option> options;
  /// Returns the exit code. Null where the command only groups others.
  std::function<int(const Arguments&)> run;
  std::vector<Command> subcommands;
};

/// Parses the command line, runs the command that it names, and reports what that throws. Returns the exit code.
int run_command_line(const std::vector<Command>& commands, int count, char** arguments);

/// `own`, followed by `--data-dir` and `--config`: for every command that works on a data folder.
std::vector<Option> folder_options(std::vector<Option> own = {});

Command serve_command();
Command listen_command();

// These talk to a running server.
Command status_command();
Command tail_command();
/// `given_umask` is the one that this program was started with.
Command work_command(unsigned given_umask);
Command records_command();
Command collections_command();
Command import_command();
Command export_command();
Command destinations_command();
Command sources_command();
Command kinds_command();
Command deliveries_command();
Command scheduled_command();
Command dead_letters_command();
Command damage_command();
Command peers_command();

// These work on a data folder.
Command backup_command();
Command restore_command();
Command salvage_command();
Command check_command();
Command replica_command();
Command token_command();
Command key_command();
Command reload_command();

}  // namespace outboxd
