#include "sinks/mqtt/login.hpp"

#include "support/catch.hpp"

namespace outboxd::test {

TEST_CASE("MQTT names the protocol that AWS IoT needs on port 443, and otherwise only the one that was set") {
  const std::string aws = "mqtts://a1-ats.iot.eu-west-1.amazonaws.com";
  const std::string certificate = R"(,"client_certificate":"till.pem","client_key":"till.pem")";
  const auto alpn = [](const std::string& url, const std::string& more = "") {
    const JsonText fields = JsonText::parse(R"({"topic":"t","protocol":"auto","url":")" + url + '"' + more + '}');
    const auto login = mqtt::Login::read(fields.view());
    return login.alpn_for(login.access.servers.front()).value_or("none");
  };
  CHECK(alpn(aws + ":443", certificate) == "x-amzn-mqtt-ca");
  CHECK(alpn(aws + ".cn:443", certificate) == "x-amzn-mqtt-ca");
  CHECK(alpn(aws + ":443") == "mqtt");
  CHECK(alpn(aws + ":443", R"(,"alpn":"own")") == "own");
  CHECK(alpn(aws, certificate) == "none");
  CHECK(alpn("mqtts://broker.example.com:443", certificate) == "none");
}

}  // namespace outboxd::test
