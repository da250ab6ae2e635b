#pragma once

#include <string>
#include <utility>

namespace outboxd {

/// A SQLite file that is still being made, readable only by its owner. It is removed unless it gets its name.
class DraftFile {
 public:
  /// It lies beside `name` until then.
  explicit DraftFile(std::string name);
  DraftFile(const DraftFile&) = delete;
  ~DraftFile();

  const std::string& path() const { return path_; }
  /// Replaces any file of that name. It survives power loss once this returns.
  void give_name();
  /// In the same folder.
  void give_name(std::string other) {
    name_ = std::move(other);
    give_name();
  }

  /// Lets the disk start on what has been written, so that `give_name` waits for less. No transaction may be open on
  /// it.
  void begin_sync() const;

  /// Removes the drafts that a killed process left, of every name that starts with `prefix`.
  static void remove_leftovers(const std::string& prefix);

 private:
  std::string name_;
  std::string path_;
};

}  // namespace outboxd
