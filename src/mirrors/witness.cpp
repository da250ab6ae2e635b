#include "mirrors/witness.hpp"

#include <cerrno>
#include <cstdio>
#include <fstream>

#include "base/files.hpp"
#include "base/log.hpp"
#include "base/mutex.hpp"
#include "store/box_marks.hpp"
#include "store/tables/jumps.hpp"

namespace outboxd {
namespace {

/// Empty if the file is missing, unreadable, or of another box.
std::optional<Seq> read_witness(const std::string& path, const std::string& lineage) {
  std::string its_lineage;
  std::int64_t seq = 0;
  if (!(std::ifstream(path) >> its_lineage >> seq) || its_lineage != lineage) return std::nullopt;
  return Seq{seq};
}

/// If it fails, the former one stays, and that is still true.
void write_witness(const std::string& path, const std::string& lineage, Seq seq) try {
  const std::string draft = path + ".tmp";
  if (!(std::ofstream(draft) << lineage << ' ' << number(seq) << '\n' << std::flush)) {
    throw storage_problem("write " + draft, errno);
  }
  sync_path(draft);
  if (std::rename(draft.c_str(), path.c_str()) != 0) throw storage_problem("write " + path, errno);
} catch (const Problem& problem) {
  log::debug("{}", problem.what());
}

}  // namespace

void consult_witness(Store& store) {
  static Mutex one_at_a_time;
  const Lock lock(one_at_a_time);
  const std::string path = store.folder().path + "/last-seq";
  const std::string lineage = lineage_mark(store);
  const auto seen = read_witness(path, lineage);
  if (!seen || !is_in_history(*store.readers().for_worker(), *seen)) {
    store.writer().write([](Transaction& transaction) { note_lost_history(transaction.database()); });
  }
  if (const Seq last = store.writer().last_seq(); seen != last) write_witness(path, lineage, last);
}

}  // namespace outboxd
