#include <fmt/core.h>

#include "app/signals.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/command.hpp"
#include "http/listener.hpp"
#include "http/server.hpp"
#include "sinks/webhook/gzip.hpp"
#include "sinks/webhook/signature.hpp"

namespace outboxd {
namespace {

constexpr std::size_t body_bytes_max = 32 * mib;
constexpr std::int64_t clock_tolerance_seconds = 300;

int read_number(const Arguments& arguments, const std::string& flag, int preset, int least, int most) {
  const auto text = arguments.get(flag);
  const auto number = text ? parse_integer(*text).value_or(-1) : preset;
  if (number < least || number > most) {
    throw UsageError(fmt::format("{} must be a number from {} to {}", flag, least, most));
  }
  return static_cast<int>(number);
}

std::string_view judge(const Request& request, const std::string& body, const std::optional<std::string>& secret) {
  if (!secret) return "signature not checked (no --secret)";
  const std::string timestamp = request.header("webhook-timestamp").value_or("");
  if (!Signer::from_secret(*secret)->verify(request.header("webhook-id").value_or(""), timestamp, body,
                                            request.header("webhook-signature").value_or(""))) {
    return "signature INVALID";
  }
  const std::int64_t now = millis(system_clock().wall()) / 1000;
  const std::int64_t then = parse_integer(timestamp).value_or(0);
  return then < now - clock_tolerance_seconds || then > now + clock_tolerance_seconds
             ? "signature INVALID (stale timestamp)"
             : "signature valid";
}

int listen(const Arguments& arguments) {
  const StopSignals signals;
  const int status = read_number(arguments, "--status", 200, 200, 599);
  const auto secret = arguments.get("--secret");
  if (secret && !Signer::from_secret(*secret)) {
    throw UsageError("--secret must be whsec_ and the base64 of 16 to 128 bytes");
  }
  Endpoint endpoint{"127.0.0.1", read_number(arguments, "--port", 8471, 0, 65535)};

  const Server server(listen_on(endpoint), [&](Request& request) {
    request.allow_compression();
    std::string body = request.read_body(body_bytes_max, code::body_too_large, "A webhook");
    if (request.header("content-encoding") == "gzip") body = gunzip(body, body_bytes_max).value_or(body);
    fmt::print("{} {} {}, answered {}\n{}\n", format_time(system_clock().wall()),
               printable(request.header("webhook-id").value_or("-")), judge(request, body, secret), status,
               printable(body));
    (void)std::fflush(stdout);
    return Reply{status, "", "text/plain"};
  });
  fmt::print("Waiting for webhooks on http://{}/\n", endpoint.text());
  (void)std::fflush(stdout);
  signals.wait();
  return 0;
}

}  // namespace

Command listen_command() {
  return {.name = "listen",
          .help = "Receive webhooks, and print each with whether its signature holds",
          .examples = {"outboxd listen --secret whsec_...", "outboxd listen --status 500"},
          .options = {{"--port", "N", "The port on 127.0.0.1 (8471)"},
                      {"--secret", "S", "The destination's signing secret"},
                      {"--status", "CODE", "The status to answer with (200)"}},
          .run = listen};
}

}  // namespace outboxd
