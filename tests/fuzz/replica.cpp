// What a replica can hold: an object's name, its stored bytes, and its content, which a store without a key can forge.
#include "base/expect.hpp"
#include "fuzz/input.hpp"
#include "replica/database_builder.hpp"
#include "replica/names.hpp"
#include "replica/objects/codec.hpp"

namespace outboxd::test {
namespace {

void read_name(std::string_view name) {
  const auto branch = Branch::parse(name.substr(0, name.find('/')));
  const auto object = branch ? ObjectName::parse(*branch, name) : std::nullopt;
  expect(!object || object->text(*branch) == name, "only a name that a box would write is taken for ours");
}

void decode(std::string_view stored) try { decode_object("name", KeyRing(), stored, mib); } catch (const ObjectFault&) {
}

void builder(std::string_view content) try {
  Database database(":memory:", Database::Access::read_write);
  DatabaseBuilder builder(database);
  builder.apply(content);
  builder.finish({});
} catch (const Problem&) {
}

}  // namespace

void fuzz(std::string_view input) {
  read_name(input);
  decode(input);
  builder(input);
}

}  // namespace outboxd::test
