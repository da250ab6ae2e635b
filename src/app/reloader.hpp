#pragma once

#include <functional>

#include "app/certificate.hpp"
#include "app/config.hpp"

namespace outboxd {

class Network;
class Router;
class Tokens;
struct Api;

/// Brings a running server in line with its configuration.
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
  /// Returns why it failed, if it did.
  std::optional<std::string> reload() EXCLUDES(mutex_);
  /// `POST /reload`, for the control socket.
  void add_route(Router& router);
  /// No reload runs once this has returned.
  void stop() EXCLUDES(mutex_);
  /// Takes up a renewed certificate, and repeats a reload that only the disk was in the way of. Call it every second or
  /// two.
  void run_once() EXCLUDES(mutex_);

 private:
  std::optional<std::string> read_again() REQUIRES(mutex_);
  void apply(const Config& config) REQUIRES(mutex_);
  void apply_egress(const Config& config) REQUIRES(mutex_);
  void report_certificate();

  const Arguments& arguments_;
  const Config& at_start_;
  Parts parts_;
  Mutex mutex_;
  bool is_stopped_ GUARDED_BY(mutex_) = false;
  /// The table that every sink follows. Empty while a change has reached only some.
  std::optional<JsonText> egress_ GUARDED_BY(mutex_);
  std::optional<Instant> retry_at_ GUARDED_BY(mutex_);
};

}  // namespace outboxd
