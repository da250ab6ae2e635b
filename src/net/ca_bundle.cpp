#include "net/ca_bundle.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

namespace outboxd {
namespace {

constexpr std::array usual_places{
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, RHEL
    "/etc/pki/tls/certs/ca-bundle.crt",                   // their older name for it
    "/etc/ssl/ca-bundle.pem",                             // openSUSE
    "/etc/ssl/cert.pem",                                  // Alpine
};

std::string find_bundle() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != '\0') return chosen;
  for (const char* place : usual_places) {
    if (access(place, R_OK) == 0) return place;
  }
  // With none, a TLS connection fails with an error that names a file to provide.
  return usual_places.front();
}

}  // namespace

const std::string& system_ca_bundle() {
  static const std::string bundle = find_bundle();
  return bundle;
}

}  // namespace outboxd
