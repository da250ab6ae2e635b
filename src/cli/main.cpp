#include <sys/stat.h>

#include <csignal>

#include "cli/command.hpp"

int main(int count, char** arguments) {
  using namespace outboxd;
  // What we write holds records and secrets.
  const mode_t given_umask = umask(077);
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  const std::vector<Command> commands{
      serve_command(),   reload_command(),      listen_command(),     status_command(),    tail_command(),
      records_command(), collections_command(), import_command(),     export_command(),    destinations_command(),
      sources_command(), kinds_command(),       deliveries_command(), scheduled_command(), dead_letters_command(),
      damage_command(),  peers_command(),       backup_command(),     restore_command(),   salvage_command(),
      check_command(),   token_command(),       key_command(),        replica_command(),   work_command(given_umask),
  };
  return run_command_line(commands, count, arguments);
}
