#pragma once

#include <string_view>

#include "json/view.hpp"

namespace outboxd {

/// Where a dotted path leads in some data, for writing there. The data and the path outlive it.
struct Place {
  static Place of(JsonView data, std::string_view path);

  /// The data with `value` in this place. Unless nothing is `missing`, `reached` must be an object.
  JsonText filled_with(JsonView value) const;

  JsonView data;
  /// The furthest value along the path, and what is left of the path from there.
  JsonView reached;
  std::string_view missing;
};

}  // namespace outboxd
