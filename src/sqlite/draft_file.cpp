#include "sqlite/draft_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/files.hpp"

namespace outboxd {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_mark = ".partial-";

}  // namespace

DraftFile::DraftFile(std::string name)
    : name_(std::move(name)), path_(fmt::format("{}{}XXXXXX", fs::absolute(name_).string(), draft_mark)) {
  if (!Descriptor(mkostemp(path_.data(), O_CLOEXEC))) throw storage_problem("write in " + folder_of(name_), errno);
}

DraftFile::~DraftFile() {
  for (const char* ending : {"", "-journal", "-wal", "-shm"}) unlink((path_ + ending).c_str());
}

void DraftFile::begin_sync() const {
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  if (file) sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void DraftFile::give_name() {
  sync_path(path_);
  if (rename(path_.c_str(), name_.c_str()) != 0) throw storage_problem("write " + name_, errno);
  sync_path(folder_of(name_));
}

void DraftFile::remove_leftovers(const std::string& prefix) {
  const std::string start = fs::path(prefix).filename();
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder_of(prefix), absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && name.find(draft_mark) != std::string::npos) unlink(entry.path().c_str());
  }
}

}  // namespace outboxd
