#include "model/secrets.hpp"
#include "support/catch.hpp"

namespace outboxd {
namespace {

const KindTraits kind{.fields = {
                          {.name = "url", .required = true, .role = FieldRole::address},
                          {.name = "signing", .secret = Secret::whole},
                          {.name = "wait", .type = FieldType::duration, .fallback = R"("5s")", .most = 60'000},
                          {.name = "login",
                           .type = FieldType::group,
                           .fields = {{.name = "id", .required = true},
                                      {.name = "key", .secret = Secret::whole, .role = FieldRole::credential}}},
                      }};

JsonText read(const char* spec) {
  Fields fields(JsonView::trusted(spec));
  return read_declared(kind.fields, fields);
}

TEST_CASE("declared fields are stored in order, each with its default") {
  CHECK(read(R"({"url":"u"})").text() == R"({"url":"u","signing":null,"wait":"5s","login":null})");
  CHECK(read(R"({"wait":"60s","url":"u"})").text() == R"({"url":"u","signing":null,"wait":"1m","login":null})");
}

TEST_CASE("declared fields are named when they are wrong, also inside a group") {
  CHECK_THROWS_WITH(read("{}"), "url is required");
  CHECK_THROWS_WITH(read(R"({"url":"u","wait":"2m"})"), "wait must be at most 1m");
  CHECK_THROWS_WITH(read(R"({"url":"u","login":{}})"), "login.id is required");
  CHECK_THROWS_WITH(read(R"({"url":"u","login":{"id":"i","kye":"k"}})"), Catch::Contains("login.kye"));
}

TEST_CASE("declared secrets inside a group are masked, and kept when masked or left out") {
  const JsonText stored = read(R"({"url":"u","login":{"id":"i","key":"sesame"}})");
  const JsonText masked = mask_secrets(kind, stored.view());
  CHECK(masked.view()["login"].text() == R"({"id":"i","key":"********"})");
  CHECK(restore_secrets(kind, masked.view(), stored.view()) == stored);
  CHECK(restore_secrets(kind, JsonView::trusted(R"({"login":{"id":"j"}})"), stored.view()).view()["login"].text() ==
        R"({"id":"j","key":"sesame"})");
  CHECK_THAT(secret_values(kind, stored.view()), Catch::VectorContains(std::string("sesame")));
  CHECK_THROWS_WITH(restore_secrets(kind, masked.view(), JsonView::trusted("{}")),
                    Catch::StartsWith("login.key is masked"));
}

TEST_CASE("declared roles tell which changes touch the address or the credentials") {
  const auto differs = [](FieldRole role, const char* after) {
    return differs_in(role, kind.fields, read(R"({"url":"u"})").view(), read(after).view());
  };
  CHECK(differs(FieldRole::address, R"({"url":"v"})"));
  CHECK(differs(FieldRole::credential, R"({"url":"u","login":{"id":"i","key":"k"}})"));
  CHECK_FALSE(differs(FieldRole::address, R"({"url":"u","signing":"s","login":{"id":"i","key":"k"}})"));
  CHECK_FALSE(differs(FieldRole::credential, R"({"url":"v","signing":"s"})"));
}

}  // namespace
}  // namespace outboxd
