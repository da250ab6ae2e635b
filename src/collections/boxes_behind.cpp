#include "collections/boxes_behind.hpp"

#include <set>

#include "base/text.hpp"
#include "collections/followed.hpp"

namespace outboxd {

std::vector<std::string> boxes_behind(Database& database, const std::string& collection) {
  auto boxes = upstream_of(database, collection);
  std::set<std::string> peers;
  for (Rows rows = database.query("SELECT via FROM peer_collections WHERE collection = ?", collection); rows.next();) {
    for (const std::string_view mark : split(rows.text(0), ' ')) {
      if (!mark.empty()) peers.emplace(mark);
    }
  }
  boxes.insert(boxes.end(), peers.begin(), peers.end());
  return boxes;
}

}  // namespace outboxd
