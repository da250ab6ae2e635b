#include "sinks/webhook/signature.hpp"
#include "support/catch.hpp"

namespace outboxd::test {

TEST_CASE("signatures match the vector that Standard Webhooks publishes") {
  auto signer = Signer::from_secret("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").value();
  for (int round = 0; round < 2; ++round) {
    CHECK(signer.sign("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", R"({"test": 2432232314})") ==
          "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
  }
}

}  // namespace outboxd::test
