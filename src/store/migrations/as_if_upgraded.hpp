#pragma once

#include <string>
#include <vector>

#include "sqlite/database.hpp"

namespace outboxd {

/// While it lives, the connection reads the small tables of an older format under today's names and with today's
/// columns. It writes nothing to the file, and is for whoever must not migrate it.
class AsIfUpgraded {
 public:
  explicit AsIfUpgraded(Database& database);
  AsIfUpgraded(const AsIfUpgraded&) = delete;
  ~AsIfUpgraded();

 private:
  Database& database_;
  std::vector<std::string> views_;
};

}  // namespace outboxd
