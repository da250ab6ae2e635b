#pragma once

#include <memory>

#include "sqlite/database.hpp"

namespace outboxd {

/// While it lives, a connection that only reads, and goes through its file in order, reads many pages with each call.
class PagesReadAhead {
 public:
  explicit PagesReadAhead(Database& database);
  PagesReadAhead(const PagesReadAhead&) = delete;
  ~PagesReadAhead();

 private:
  struct File;

  std::unique_ptr<File> file_;
};

}  // namespace outboxd
