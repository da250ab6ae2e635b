#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/destination.hpp"
#include "model/limits.hpp"

namespace outboxd {

/// A destination as it was set up at one time, and its sink. A request in flight keeps the one that it left by.
struct ConfiguredSink {
  explicit ConfiguredSink(const SinkContext& context);

  /// A destination's words with secrets masked, cut to the length that is kept.
  std::string fit_to_keep(std::string words, std::size_t bytes_max = limits::excerpt_bytes_max) const;
  void make_fit_to_keep(Outcome& outcome) const;

  std::size_t requests_max() const;
  Outcome timed_out() const;

  Destination destination;
  std::shared_ptr<Sink> sink;
  SinkShape shape;

 private:
  std::vector<std::string> secrets_;
};

}  // namespace outboxd
