#include "peers/run.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "base/crypto.hpp"
#include "store/box_marks.hpp"
#include "store/checksums/rows.hpp"
#include "store/store.hpp"
#include "store/tables/counters.hpp"

namespace outboxd {
namespace {

constexpr std::string_view run_property = "run";
constexpr std::size_t mark_digits = 8;

/// Whatever cannot be read is left out: a place that seems to have changed only makes the box wait a little.
std::string place_of(const DataFolder& folder) {
  std::string machine;
  std::ifstream("/etc/machine-id") >> machine;
  std::error_code ignored;
  const std::string path = std::filesystem::canonical(folder.path, ignored).string();
  struct stat facts {};
  stat(path.c_str(), &facts);
  const std::int64_t sum = checksum_of({static_cast<std::int64_t>(facts.st_ino)}, {machine, path});
  return base32_digits(static_cast<std::uint64_t>(sum), mark_digits);
}

std::optional<up::Caller> load_last_run(Database& database) {
  const std::string text = read_property(database, run_property);
  try {
    return up::Caller::read(Fields(JsonText::parse(text).view()));
  } catch (const Problem&) {
    return std::nullopt;
  }
}

}  // namespace

up::Caller begin_run(Store& store) {
  const std::string place = place_of(store.folder());
  up::Caller caller;
  store.writer().write([&](Transaction& transaction) {
    Database& database = transaction.database();
    caller = {.lineage = lineage_mark(store),
              .place = place,
              .run = base32_digits(transaction.random().next(), mark_digits),
              .began = transaction.last_seq(),
              .jumped = Seq{database.integer("SELECT max(to_seq) FROM jumps").value_or(0)}};
    if (auto last = load_last_run(database)) {
      caller.number = last->number + 1;
      caller.earlier = std::move(last->earlier);
      if (caller.earlier.size() == up::earlier_runs_max) caller.earlier.erase(caller.earlier.begin());
      caller.earlier.emplace_back(last->run, caller.began);
    }
    write_property(database, run_property, caller.to_json().text());
  });
  return caller;
}

}  // namespace outboxd
