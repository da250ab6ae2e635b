#include "mirrors/refreshes.hpp"

#include <span>

#include "delivery/lane/document_reader.hpp"
#include "delivery/lane/payloads.hpp"
#include "delivery/mirror_feed.hpp"
#include "model/every_mirror.hpp"
#include "store/tables/outbox.hpp"
#include "store/tables/records.hpp"

namespace outboxd {
namespace {

constexpr std::size_t page_size = 500;
constexpr std::size_t fed_at_once = 4 * MirrorFeed::documents_max;

}  // namespace

void Refreshes::commit_if_many() {
  if (stopping_) throw Problem(code::overloaded, "The box is shutting down");
  if (keys_.size() >= (feed_ != nullptr ? fed_at_once : page_size)) commit();
}

void Refreshes::commit() {
  if (feed_ != nullptr && !feed_all()) feed_ = nullptr;
  for (std::span<const RecordKey> left = keys_; feed_ == nullptr && !left.empty();) {
    const auto page = left.first(std::min(page_size, left.size()));
    store_.writer().write(
        [&](Transaction& transaction) {
          for (const RecordKey& key : page) append_refresh(transaction, mirror_.id, key);
        },
        {.adds_data = true, .weight = page.size()});
    left = left.subspan(page.size());
  }
  keys_.clear();
}

bool Refreshes::feed_all() {
  auto key = keys_.begin();
  const auto read = [&](std::vector<Delivery>& batch) {
    const auto database = store_.readers().for_worker();
    database->run("BEGIN");
    for (std::size_t bytes = 0;
         key != keys_.end() && batch.size() < MirrorFeed::documents_max && bytes < MirrorFeed::bytes_max; ++key) {
      Document document = document_of(mirror_, *key, find_sound_record(*database, *key), {});
      if (document.data) bytes += document.data->text().size();
      batch.push_back({.document = std::move(document)});
    }
  };
  while (key != keys_.end() && feed_->send(read)) {
  }
  return feed_->finish();
}

void visit_changes_since(Store& store, Seq position, const std::function<void(const Event&)>& visit,
                         const std::function<void()>& after_page) {
  const Seq last = store.writer().last_seq();
  for (std::size_t read = page_size; read == page_size && position < last; after_page()) {
    read = 0;
    scan_entries(*store.readers().for_worker(), position, [&](const Entry& entry) {
      if (entry.event.about_record && entry.target.value_or(every_mirror) == every_mirror) visit(entry.event);
      position = entry.seq;
      return ++read < page_size;
    });
  }
}

}  // namespace outboxd
