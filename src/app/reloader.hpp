#pragma once

#include <functional>

#include "app/certificate.hpp"
#include "app/config.hpp"

namespace outboxd {

class Network;
class Tokens;
struct Api;

/// Brings a running server in line with its configuration. For the main thread.
class Reloader {
 public:
  /// What takes the settings. All of it outlives the reloader.
  struct Parts {
    Engine& engine;
    Network& network;
    Backups& backups;
    Api& api;
    Tokens& tokens;
    /// Null without TLS.
    Certificate* certificate;
  };

  Reloader(const Arguments& arguments, const Config& at_start, Parts parts);

  /// Reads the configuration again. A bad one changes nothing, and raises `reload_failed` until a good one is read.
  void reload();
  /// Takes up a renewed certificate, and repeats a reload that only the disk was in the way of. Call it every second or
  /// two.
  void run_once();

 private:
  void apply(const Config& config);
  void apply_egress(const Config& config);
  void report_certificate();

  const Arguments& arguments_;
  const Config& at_start_;
  Parts parts_;
  /// The table that every sink follows. Empty while a change has reached only some.
  std::optional<JsonText> egress_;
  std::optional<Instant> retry_at_;
};

}  // namespace outboxd
