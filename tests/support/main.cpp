#define CATCH_CONFIG_RUNNER
#include <csignal>

#include "base/log.hpp"
#include "support/catch.hpp"

int main(int count, char** arguments) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  outboxd::log::configure(outboxd::log::Level::error, outboxd::log::Format::text);
  return Catch::Session().run(count, arguments);
}
