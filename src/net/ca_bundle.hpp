#pragma once

#include <string>

namespace outboxd {

/// The file of certificate authorities that this machine trusts: SSL_CERT_FILE, or else the distribution's own.
/// Every TLS client must be given it, because the released binary's libraries know only where Debian keeps it.
const std::string& system_ca_bundle();

}  // namespace outboxd
