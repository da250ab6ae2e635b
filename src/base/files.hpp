#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/problem.hpp"

namespace outboxd {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

std::string error_text(int error_number);

/// `disk_full` or `storage_error`, as in `storage_problem("write " + path, errno)`.
Problem storage_problem(std::string_view action, int error_number);

bool path_exists(const std::string& path);
/// Zero for a file that is not there.
std::int64_t file_bytes(const std::string& path);
/// What an unprivileged process may still write on the file system that holds `path`.
std::int64_t free_bytes(const std::string& path);

/// Makes the folder, for its owner only, and any missing parents.
void make_folder(const std::string& path);
/// Removes a file or a whole folder, if it is there.
void remove_path(const std::string& path);
/// Makes a file's content, or a folder's list of names, survive power loss.
void sync_path(const std::string& path);

/// The folder that holds `path`.
std::string folder_of(const std::string& path);
/// So that a command run by root leaves a file that the server's own user can open.
void give_to_owner_of(const std::string& folder, const std::string& path);

}  // namespace outboxd
