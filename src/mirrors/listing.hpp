#pragma once

#include <optional>
#include <string>

#include "model/record.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// The versions that a mirror holds, kept in a scratch file. The file has no name, so a kill leaves nothing behind.
class Listing {
 public:
  explicit Listing(const std::string& path);

  void add(const std::string& subject, Seq version);
  std::optional<Seq> find(const std::string& subject);
  void strike(const std::string& subject);
  /// The subject and the version of each that is not struck.
  Rows rest();

 private:
  std::optional<Database> database_;
};

}  // namespace outboxd
