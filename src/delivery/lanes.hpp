#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "delivery/lane.hpp"

namespace outboxd {

Problem no_such_destination(std::string_view name);

/// Every lane, by name.
class Lanes {
 public:
  explicit Lanes(LaneServices& services) : services_(services) {}

  /// Makes the lane of a destination that is stored.
  Lane& add(Database& database, const Destination& destination);
  void remove(const Lane& lane);

  Lane* find(std::string_view name) const;
  Lane* find(DestinationId id) const;
  /// Throws `not_found` if there is none.
  Lane& named(std::string_view name) const;

  auto begin() const { return lanes_.begin(); }
  auto end() const { return lanes_.end(); }
  std::size_t size() const { return lanes_.size(); }
  Lane& operator[](std::size_t index) const { return *lanes_[index]; }

 private:
  LaneServices& services_;
  std::vector<std::unique_ptr<Lane>> lanes_;
};

}  // namespace outboxd
