#include "net/egress.hpp"
#include "support/catch.hpp"

namespace outboxd::test {

TEST_CASE("the egress policy classifies addresses") {
  const auto refusal = [](const EgressPolicy& policy, const char* address) {
    return policy.refusal(IpAddress::parse(address).value()).value_or("allowed");
  };
  for (const char* address : {"127.0.0.1", "::1", "10.1.2.3", "192.168.0.9", "fd00::1", "203.0.113.7"}) {
    CHECK(refusal({}, address) == "allowed");
  }
  for (const char* address :
       {"169.254.7.7", "::ffff:169.254.7.7", "fe80::1", "febf::1", "0.0.0.0", "::", "224.0.0.1"}) {
    CHECK_THAT(refusal({}, address), Catch::Contains("egress.allow"));
  }
  const auto range = [](const char* text) { return IpRange::parse(text).value(); };
  const EgressPolicy policy{.allow = {range("169.254.7.0/25"), range("10.1.0.0/16"), range("10.9.9.9")},
                            .deny = {range("10.0.0.0/8"), range("10.9.9.9")}};
  CHECK(refusal(policy, "169.254.7.127") == "allowed");
  CHECK(refusal(policy, "169.254.7.128") != "allowed");
  CHECK(refusal(policy, "10.1.2.3") == "allowed");
  CHECK(refusal(policy, "10.2.2.3") == "10.2.2.3 is refused by the setting egress.deny");
  CHECK(refusal(policy, "10.9.9.9") != "allowed");
  CHECK_FALSE(IpRange::parse("10.0.0.0/33"));
}

}  // namespace outboxd::test
