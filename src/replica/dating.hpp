// When objects were written in truth, as far as their names tell. The words are those of `base/timeline.hpp`.
//
// A run has the offset of its last object whose calendar was believed, which corrects those before. It is *doubted* if
// it has no such object, if the next run says so, if its offset is a leap, or if other runs contradict it: true offsets
// never fall. A doubted run lies somewhere between the nearest ones that are not.
#pragma once

#include <span>
#include <vector>

#include "base/timeline.hpp"
#include "replica/names.hpp"

namespace outboxd {

struct Dating {
  /// The object was written between these two, which are the same unless its run is doubted.
  WallTime earliest;
  WallTime latest;
  /// By its box's own clock, as far as that fits.
  WallTime likely;

  bool is_known() const { return earliest == latest; }
};

/// `line` has the objects of one box and of those that it carries on, in the order in which they were written.
std::vector<Dating> date_objects(std::span<const ObjectName* const> line);

/// For the box that wrote the object. It is the name's own time, unless a step has corrected that.
WallTime corrected_time(const ObjectName& name, const Timeline& timeline);

}  // namespace outboxd
