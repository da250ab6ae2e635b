#include "sources/outboxd/owner.hpp"

#include "store/checksums/rows.hpp"

namespace outboxd::follow {

Digest digest_of(const Record& record) {
  return static_cast<Digest>(
      checksum_of({millis(record.created_at), millis(record.updated_at)}, {record.id, record.data.text()}));
}

}  // namespace outboxd::follow
