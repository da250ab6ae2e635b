#pragma once

#include <memory>
#include <vector>

#include "model/mirror.hpp"
#include "support/mirror_servers.hpp"

namespace outboxd::test {

/// The real `postgres` sink on a real server, behind the kind `versioned`. It answers the box's reads and has to notice
/// losses by itself. Wherever its tables differ from `MirrorServers::rows`, it calls `on_difference`.
class PostgresTwin : public Mirror {
 public:
  /// For a batch that `rows` has just taken. Returns once it is committed.
  virtual void write(std::vector<Delivery> batch) = 0;
};

/// Null unless the variable SIMULATE_POSTGRES holds a URL. Its tables are named after this process.
std::unique_ptr<PostgresTwin> make_postgres_twin(MirrorServers& servers, const SinkContext& context);

}  // namespace outboxd::test
