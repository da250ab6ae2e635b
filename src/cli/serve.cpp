#include "app/serve.hpp"

#include "cli/command.hpp"

namespace outboxd {

Command serve_command() {
  Command command{
      .name = "serve",
      .help = "Run the server",
      .examples = {"outboxd serve", "outboxd serve --data-dir /var/lib/outboxd --config /etc/outboxd/outboxd.toml"},
      .options = folder_options(),
      .run = serve};
  command.options.insert(command.options.end(),
                         {{"--listen", "HOST:PORT", "Where to listen (127.0.0.1:8470)"},
                          {"--auth", "MODE", "none, token or proxy (none on loopback, token elsewhere)"},
                          {"--tls-certificate", "FILE", "Serve HTTPS with this PEM certificate"},
                          {"--tls-key", "FILE", "The certificate's PEM key"},
                          {"--log-level", "LEVEL", "debug, info, warn or error (info)"},
                          {"--log-format", "FORMAT", "text or json (text)"}});
  return command;
}

}  // namespace outboxd
