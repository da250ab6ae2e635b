// Linked into the released binary only, which carries its own OpenSSL.
#include <openssl/crypto.h>

namespace {

// The machine's openssl.cnf is written for the machine's OpenSSL. Its settings may be unknown to ours, and the
// providers that it activates would load a second OpenSSL into the process, or leave us with no algorithms at all. The
// first call decides, so this must come before libcurl's and librdkafka's.
[[gnu::constructor]] void ignore_system_configuration() { OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr); }

}  // namespace
