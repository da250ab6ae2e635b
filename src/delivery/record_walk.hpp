#pragma once

#include <functional>
#include <string_view>

#include "model/record.hpp"

namespace outboxd {

class Store;

/// Goes through stored records while writes go on, a page to a snapshot. Damaged ones are passed over.
struct RecordWalk {
  std::function<bool(std::string_view collection)> takes_collection;
  /// Must not wait, since a snapshot is open.
  std::function<void(const RecordKey& key, const Record& record)> visit;
  /// May wait, or throw to give up.
  std::function<void()> after_page = [] {};

  void run(Store& store) const;
};

}  // namespace outboxd
