#include "delivery/record_walk.hpp"

#include "store/store.hpp"
#include "store/tables/records.hpp"

namespace outboxd {

void RecordWalk::run(Store& store) const {
  constexpr std::size_t page_size = 500;
  const auto collections = list_collections(*store.readers().for_worker());
  for (const Collection& collection : collections) {
    if (!takes_collection(collection.name)) continue;
    RecordRange range{collection.name};
    for (std::size_t read = page_size; read == page_size; after_page()) {
      read = 0;
      scan_records(*store.readers().for_worker(), RecordRange(range), [&](const Record& record) {
        range.after = record.id;
        visit({collection.name, record.id}, record);
        return ++read < page_size;
      });
    }
  }
}

}  // namespace outboxd
