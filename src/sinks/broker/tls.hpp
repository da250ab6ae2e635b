#pragma once

#include <memory>
#include <string>

#include "base/time.hpp"
#include "sinks/broker/settings.hpp"

struct ssl_ctx_st;

namespace outboxd::broker {

/// While it lives, a TLS handshake that any library starts on this thread is made on our terms.
///
/// The libraries are given an address in digits, so that they cannot look up one that the egress policy has not seen.
/// Left alone, they would name that address to the server, and expect it in the certificate. The NATS library would
/// also trust the system's authorities beside `ca_file`, and wait for ever on a server that falls silent. It lets
/// nobody near its connection, so the way in is OpenSSL's notice of each new one.
class TlsTerms {
 public:
  /// `name` is what the server's certificate must have. Reads the files now, and throws `Unreachable` if it cannot.
  TlsTerms(const Access& access, std::string name, Duration timeout);
  TlsTerms(const TlsTerms&) = delete;
  ~TlsTerms();

  ssl_ctx_st* context() const { return context_.get(); }
  /// Names an application protocol (ALPN) of 1 to 255 bytes, in connections that are made from `context`.
  void offer_protocol(const std::string& name) const;

  /// What went wrong in TLS, such as a certificate that either side refused. Empty if nothing is known to have.
  const std::string& trouble() const { return trouble_; }
  /// The handshake has begun, and the server has said nothing in TLS.
  bool is_unanswered() const { return is_unanswered_; }

 private:
  struct Hooks;

  std::string name_;
  Duration timeout_;
  bool trusts_system_;
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  std::string trouble_;
  bool is_unanswered_ = false;
};

}  // namespace outboxd::broker
