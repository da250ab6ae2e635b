#include "net/tls_watch.hpp"

#include <openssl/ssl.h>

namespace outboxd {
namespace {

using Flag = std::shared_ptr<bool>;

int flag_slot() {
  const auto drop = [](void* /*connection*/, void* flag, CRYPTO_EX_DATA* /*all*/, int /*slot*/, long /*number*/,
                       void* /*pointer*/) { delete static_cast<Flag*>(flag); };
  static const int slot = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, drop);
  return slot;
}

/// A session ticket counts, and servers send one as soon as they accept a client.
void on_record(int sent, int /*version*/, int part, const void* bytes, std::size_t count, SSL* connection,
               void* /*argument*/) {
  if (sent != 0 || part != SSL3_RT_INNER_CONTENT_TYPE || count != 1) return;
  if (*static_cast<const unsigned char*>(bytes) == SSL3_RT_ALERT) return;
  **static_cast<Flag*>(SSL_get_ex_data(connection, flag_slot())) = true;
}

}  // namespace

void TlsWatch::begin(ssl_st* connection) {
  answered_.reset();
  // A server names signature algorithms only when it asks for a certificate.
  const bool asked = SSL_get_sigalgs(connection, -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
  if (!asked || SSL_version(connection) < TLS1_3_VERSION || SSL_get_ex_data(connection, flag_slot()) != nullptr) return;
  answered_ = std::make_shared<bool>(false);
  SSL_set_ex_data(connection, flag_slot(), new Flag(answered_));
  SSL_set_msg_callback(connection, on_record);
}

}  // namespace outboxd
