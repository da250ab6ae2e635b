#include "delivery/queue/key_store.hpp"

#include <filesystem>
#include <fstream>

#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {

TEST_CASE("a log that is torn into the look of a recycled one opens, with what came before") {
  const TempFolder folder;
  {
    KeyStore store(folder.path(), nullptr);
    store.put("kept", "1");
    store.commit();
    store.sync();
  }
  const char type = GENERATE('\x05', '\x06', '\x07', '\x08', '\x0B', '\x83');
  int logs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() != ".log") continue;
    std::ofstream(entry.path(), std::ios::app) << "torn\x09" << '\0' << type << "0123456789abcdef";
    ++logs;
  }
  REQUIRE(logs == 1);
  CHECK(KeyStore(folder.path(), nullptr).get("kept").value_or("lost") == "1");
}

}  // namespace outboxd::test
