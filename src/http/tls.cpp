#include "http/tls.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <climits>
#include <ctime>
#include <utility>

#include "base/expect.hpp"
#include "base/files.hpp"

namespace outboxd {
namespace {

Problem unusable(std::string_view setting, const std::string& path, const char* hint) {
  const unsigned long error = ERR_peek_error();
  const char* reason = ERR_reason_error_string(error);
  const std::string cause =
      ERR_SYSTEM_ERROR(error) ? error_text(ERR_GET_REASON(error)) : (reason == nullptr ? "unreadable" : reason);
  ERR_clear_error();
  return {code::invalid_field, fmt::format("Configuration: {}: cannot use {}: {}", setting, path, cause), hint};
}

int at_most_int(std::size_t size) { return static_cast<int>(std::min<std::size_t>(size, INT_MAX)); }

bool await(int socket, short event, TlsSession::Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()).count();
  pollfd watched{.fd = socket, .events = event};
  return left > 0 && poll(&watched, 1, at_most_int(static_cast<std::size_t>(left))) != 0;
}

}  // namespace

TlsContext::TlsContext(const TlsFiles& files)
    : context_(std::shared_ptr<SSL_CTX>(SSL_CTX_new(TLS_server_method()), SSL_CTX_free)) {
  SSL_CTX* context = context_.get().get();
  expect(context != nullptr, "OpenSSL has TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP knows its own lengths, and the end of input must leave the way open for a reply.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  // Partial writes give each record of a large reply its own deadline.
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  // Sessions resume by ticket, so memory does not grow with the clients seen.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // OpenSSL would ask the terminal for a key's passphrase, and wait.
  SSL_CTX_set_default_passwd_cb(context,
                                [](char* /*into*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; });

  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1) {
    throw unusable("tls.certificate", files.certificate,
                   "It must be a PEM certificate, followed by any intermediates.");
  }
  if (SSL_CTX_use_PrivateKey_file(context, files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    throw unusable("tls.key", files.key, "It must be the certificate's own key, in PEM and with no passphrase.");
  }
}

WallTime TlsContext::expires_at() const {
  const auto context = context_.get();
  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context.get())), &end);
  return WallTime(std::chrono::seconds(timegm(&end)));
}

TlsSession::TlsSession(const TlsContext& context, int socket)
    : socket_(socket), session_(SSL_new(context.context_.get().get()), SSL_free) {
  // On a blocking socket OpenSSL would wait for the rest of a record for as long as a client drips it.
  broken_ = !session_ || fcntl(socket, F_SETFL, O_NONBLOCK) != 0 || SSL_set_fd(session_.get(), socket) != 1;
}

TlsSession::~TlsSession() { fcntl(socket_, F_SETFL, 0); }

template <typename Step>
long TlsSession::drive(Step step, Deadline deadline) {
  while (!broken_) {
    ERR_clear_error();
    const int result = step(session_.get());
    if (result > 0) return result;
    const int error = SSL_get_error(session_.get(), result);
    if (error == SSL_ERROR_ZERO_RETURN) return 0;
    broken_ = error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE;
    if (!broken_ && !await(socket_, error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline)) return timed_out;
  }
  return -1;
}

TlsSession::Handshake TlsSession::handshake(Deadline deadline) {
  if (drive(SSL_accept, deadline) > 0) return Handshake::done;
  broken_ = true;
  const int reason = ERR_GET_REASON(ERR_peek_error());
  // OpenSSL knows only some methods by name, and takes the others for a record of an unknown version.
  return reason == SSL_R_HTTP_REQUEST || reason == SSL_R_WRONG_VERSION_NUMBER ? Handshake::plain_http
                                                                              : Handshake::failed;
}

long TlsSession::read(char* into, std::size_t size, Deadline deadline) {
  return drive([&](SSL* session) { return SSL_read(session, into, at_most_int(size)); }, deadline);
}

long TlsSession::write(std::string_view bytes, Deadline deadline) {
  return drive([&](SSL* session) { return SSL_write(session, bytes.data(), at_most_int(bytes.size())); }, deadline);
}

bool TlsSession::holds_input() const { return SSL_has_pending(session_.get()) == 1; }

void TlsSession::close() {
  if (!std::exchange(broken_, true)) SSL_shutdown(session_.get());
}

}  // namespace outboxd
