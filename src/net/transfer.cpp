#include "net/transfer.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <stdexcept>

#include "base/units.hpp"
#include "net/url.hpp"

namespace outboxd {

bool Transfer::prepare(EasyHandle& handle, const EgressPolicy& policy) {
  CURL* const easy = handle_ = handle.get();
  policy_ = &policy;
  if (!handle.is_set_up_for(link_)) {
    handle.set_up(link_);
    // Pooled connections skip this callback, and are judged in the next.
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, note_connected);
    set_up(easy);
  }
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, this);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, this);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, message_.data());
  configure(easy);

  // Behind a proxy the callback sees only the proxy, so at least judge an address written in the URL.
  if (!link_.proxy.empty()) {
    const auto address = IpAddress::parse(Url::parse(link_.url).value_or(Url()).host);
    if (address) refusal_ = policy.refusal(*address);
  }
  if (link_.identity) set_identity(*link_.identity);
  return !refusal_;
}

void Transfer::set_identity(const ClientIdentity& identity) {
  try {
    // By content, not by path: libcurl then reuses no connection and no TLS session of the certificate before.
    std::string certificate = identity.certificate_now();
    curl_blob blob{certificate.data(), certificate.size(), CURL_BLOB_COPY};
    curl_easy_setopt(handle_, CURLOPT_SSLCERT_BLOB, &blob);
    curl_easy_setopt(handle_, CURLOPT_SSLKEY, identity.key_file.c_str());
    // OpenSSL would ask the terminal for an encrypted key's password, and wait.
    curl_easy_setopt(handle_, CURLOPT_KEYPASSWD, "");
  } catch (const std::runtime_error& fault) {
    refusal_ = fault.what();
  }
}

bool Transfer::has_tls_fault() const {
  const std::string_view message = message_.data();
  // libcurl has one code for every failed read, but quotes OpenSSL, which names the part of itself that failed. A plain
  // hang-up is among its errors too.
  return message.find(" routines:") != std::string_view::npos &&
         message.find("unexpected eof") == std::string_view::npos;
}

LinkFailure Transfer::failure_of(CURLcode result) const {
  // Our own refusal looks like a refused connection to libcurl.
  if (refusal_ && (result == CURLE_COULDNT_CONNECT || result == CURLE_ABORTED_BY_CALLBACK))
    return {Verdict::unreachable, *refusal_};
  if (result == CURLE_OPERATION_TIMEDOUT) {
    return {connected_ ? Verdict::unavailable : Verdict::unreachable,
            fmt::format("Timed out after {} {}", format_duration(link_.timeout),
                        connected_ ? "waiting for the reply" : "while connecting")};
  }
  // When a pooled connection turns out to be closed, libcurl connects again within the same transfer.
  const bool reached = connected_ && result != CURLE_COULDNT_CONNECT && result != CURLE_COULDNT_RESOLVE_HOST &&
                       result != CURLE_SSL_CONNECT_ERROR && result != CURLE_PEER_FAILED_VERIFICATION;
  const std::string message = message_[0] != '\0' ? message_.data() : curl_easy_strerror(result);
  if (result == CURLE_SSL_CERTPROBLEM) {
    return {Verdict::unreachable,
            "client_certificate and client_key must be a pair, in PEM, with no password: " + message};
  }
  if (!reached || has_tls_fault()) return {Verdict::unreachable, message};
  if (tls_.is_unanswered()) {
    return {Verdict::unreachable, "The server asked for a client certificate, and then hung up: " + message};
  }
  return {Verdict::failed, message};
}

curl_socket_t Transfer::open_socket(void* self, curlsocktype /*purpose*/, curl_sockaddr* address) {
  auto& transfer = *static_cast<Transfer*>(self);
  transfer.opened_ = true;
  transfer.connected_ = false;
  const auto ip = IpAddress::of_socket(address->addr);
  if (auto refusal = ip ? transfer.policy_->refusal(*ip) : "Only IP addresses are allowed") {
    transfer.refusal_ = std::move(refusal);
    return CURL_SOCKET_BAD;
  }
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

int Transfer::note_connected(void* self, char* remote, char* /*local*/, int /*remote_port*/, int /*local_port*/) {
  auto& transfer = *static_cast<Transfer*>(self);
  // The policy may have changed since an earlier transfer opened it.
  if (const auto address = transfer.opened_ ? std::nullopt : IpAddress::parse(remote)) {
    transfer.refusal_ = transfer.policy_->refusal(*address);
    if (transfer.refusal_) return CURL_PREREQFUNC_ABORT;
  }
  transfer.connected_ = true;
  const curl_tlssessioninfo* tls = nullptr;
  if (transfer.opened_ && curl_easy_getinfo(transfer.handle_, CURLINFO_TLS_SSL_PTR, &tls) == CURLE_OK &&
      tls->backend == CURLSSLBACKEND_OPENSSL && tls->internals != nullptr) {
    transfer.tls_.begin(static_cast<ssl_st*>(tls->internals));
  }
  return CURL_PREREQFUNC_OK;
}

}  // namespace outboxd
