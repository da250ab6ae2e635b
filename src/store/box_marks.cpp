#include "store/box_marks.hpp"

#include "base/crypto.hpp"
#include "store/checksums/rows.hpp"

namespace outboxd {
namespace {

std::string mark_of(std::initializer_list<std::int64_t> numbers, std::initializer_list<std::string_view> texts) {
  return base32_digits(static_cast<std::uint64_t>(checksum_of(numbers, texts)), 12);
}

}  // namespace

std::string lineage_mark(const Store& store) { return mark_of({}, {store.lineage()}); }

std::string box_mark(const Store& store) { return mark_of({}, {store.lineage(), store.source()}); }

std::string epoch_of(Database& database) {
  Rows rows =
      database.query("SELECT (SELECT max(to_seq) FROM jumps), (SELECT seq FROM sqlite_sequence WHERE name = 'damage')");
  rows.next();
  return mark_of({rows.integer(0), rows.integer(1)}, {});
}

}  // namespace outboxd
