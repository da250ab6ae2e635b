#include "sinks/broker/tls.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <cerrno>
#include <vector>

#include "base/files.hpp"
#include "net/ca_bundle.hpp"
#include "net/egress.hpp"
#include "sinks/broker/protocol.hpp"

namespace outboxd::broker {
namespace {

thread_local TlsTerms* in_force = nullptr;

void insist(int result, std::string_view what, const std::string& path) {
  if (result == 1) return;
  const unsigned long error = ERR_get_error();
  const char* reason = ERR_reason_error_string(error);
  ERR_clear_error();
  const std::string cause = ERR_SYSTEM_ERROR(error) ? error_text(ERR_GET_REASON(error))
                            : reason != nullptr     ? reason
                                                    : "it is not valid";
  throw Unreachable(fmt::format("Cannot use {} {}: {}", what, path, cause));
}

void load_identity(SSL_CTX* context, const ClientIdentity& identity) {
  const auto& [certificate, key] = identity;
  // OpenSSL would ask the terminal for the password of an encrypted key.
  SSL_CTX_set_default_passwd_cb(context, [](char* /*into*/, int /*size*/, int /*use*/, void* /*data*/) { return -1; });
  insist(SSL_CTX_use_certificate_chain_file(context, certificate.c_str()), "client_certificate", certificate);
  insist(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), "client_key", key);
  insist(SSL_CTX_check_private_key(context), "client_key", key);
}

}  // namespace

struct TlsTerms::Hooks {
  static void on_new(void* connection, void* /*value*/, CRYPTO_EX_DATA* /*data*/, int /*index*/, long /*number*/,
                     void* /*pointer*/) {
    if (in_force != nullptr) SSL_set_info_callback(static_cast<SSL*>(connection), on_step);
  }

  static void on_step(const SSL* connection, int step, int value) {
    if (in_force == nullptr) return;
    if (step == SSL_CB_HANDSHAKE_START && SSL_in_before(connection) == 1) impose(const_cast<SSL*>(connection));
    if (step == SSL_CB_CONNECT_LOOP) in_force->is_unanswered_ = SSL_get_state(connection) == TLS_ST_CW_CLNT_HELLO;
    // The first write may be what learns of it, and libmosquitto 2.0.21 then reports a fault in TLS.
    if (step == SSL_CB_CONNECT_EXIT && value < 0 && errno == ECONNREFUSED) in_force->trouble_ = error_text(errno);
    if (step == SSL_CB_READ_ALERT && value >> 8 == SSL3_AL_FATAL && in_force->trouble_.empty()) {
      in_force->trouble_ = fmt::format("the server refused TLS: {}", alert_name(value));
    }
  }

  static std::string_view alert_name(int alert) {
    // OpenSSL 3.0 has no words for this one.
    return (alert & 0xFF) == SSL_AD_CERTIFICATE_REQUIRED ? "certificate required" : SSL_alert_desc_string_long(alert);
  }

  static void impose(SSL* connection) {
    const TlsTerms& terms = *in_force;
    // Not before it is needed, since reading them takes a twentieth of a second. Without them nobody is trusted.
    if (terms.trusts_system_) SSL_CTX_load_verify_file(terms.context(), system_ca_bundle().c_str());
    SSL_set_SSL_CTX(connection, terms.context());
    SSL_set_min_proto_version(connection, TLS1_2_VERSION);
    SSL_set_verify(connection, SSL_VERIFY_PEER, on_certificate);

    const char* name = terms.name_.c_str();
    const bool is_address = IpAddress::parse(terms.name_).has_value();
    X509_VERIFY_PARAM* expected = SSL_get0_param(connection);
    X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    // Chains may end at any certificate in `ca_file`, as libcurl lets them.
    X509_VERIFY_PARAM_set_flags(expected, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set1_ip(expected, nullptr, 0);
    if (is_address && X509_VERIFY_PARAM_set1_ip_asc(expected, name) == 1) name = nullptr;
    X509_VERIFY_PARAM_set1_host(expected, name, 0);
    SSL_set_tlsext_host_name(connection, name);

    const timeval limit{.tv_sec = terms.timeout_ / 1s, .tv_usec = terms.timeout_ % 1s / 1us};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      setsockopt(SSL_get_fd(connection), SOL_SOCKET, option, &limit, sizeof limit);
    }
  }

  static int on_certificate(int is_good, X509_STORE_CTX* chain) {
    if (is_good == 0 && in_force != nullptr) {
      in_force->trouble_ = fmt::format("its certificate is not trusted for {}: {}", in_force->name_,
                                       X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain)));
    }
    return is_good;
  }
};

TlsTerms::TlsTerms(const Access& access, std::string name, Duration timeout)
    : name_(std::move(name)),
      timeout_(timeout),
      trusts_system_(!access.ca_file),
      context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  static const int hook = SSL_get_ex_new_index(0, nullptr, Hooks::on_new, nullptr, nullptr);
  if (hook < 0 || !context_) throw Unreachable("OpenSSL cannot start");
  ERR_clear_error();
  if (access.ca_file) insist(SSL_CTX_load_verify_file(context(), access.ca_file->c_str()), "ca_file", *access.ca_file);
  if (access.identity) load_identity(context(), *access.identity);
  in_force = this;
}

void TlsTerms::offer_protocol(const std::string& name) const {
  std::vector<unsigned char> list(name.begin(), name.end());
  list.insert(list.begin(), static_cast<unsigned char>(name.size()));
  // Unlike its neighbours, this gives 0 for success.
  if (SSL_CTX_set_alpn_protos(context(), list.data(), static_cast<unsigned>(list.size())) != 0) {
    throw Unreachable("OpenSSL cannot offer this alpn");
  }
}

TlsTerms::~TlsTerms() {
  in_force = nullptr;
  ERR_clear_error();
}

}  // namespace outboxd::broker
