#pragma once

#include <sqlite3.h>

#include <exception>
#include <functional>

#include "base/problem.hpp"
#include "sqlite/database.hpp"

namespace outboxd {

/// While it lives, `look` is called amid the database's statements. What that throws ends the statement.
class StatementCheck {
 public:
  StatementCheck(Database& database, std::function<void()> look) : database_(database), look_(std::move(look)) {
    const auto call = [](void* self) { return static_cast<StatementCheck*>(self)->objects() ? 1 : 0; };
    sqlite3_progress_handler(database.handle(), steps_between_looks, call, this);
  }

  StatementCheck(const StatementCheck&) = delete;
  ~StatementCheck() { sqlite3_progress_handler(database_.handle(), 0, nullptr, nullptr); }

  void throw_objection() const {
    if (objection_) std::rethrow_exception(objection_);
  }

 private:
  /// About ten rows, each of which may be a megabyte.
  static constexpr int steps_between_looks = 50;

  bool objects() try {
    look_();
    return false;
  } catch (const Problem&) {
    objection_ = std::current_exception();
    return true;
  }

  Database& database_;
  std::function<void()> look_;
  std::exception_ptr objection_;
};

}  // namespace outboxd
