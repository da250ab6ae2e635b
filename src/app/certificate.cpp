#include "app/certificate.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/problem.hpp"

namespace outboxd {
namespace {

constexpr int looks_to_settle = 3;

/// Changes when a file is written, replaced, linked elsewhere or given another owner.
std::string stamp_of(const TlsFiles& files) {
  std::string stamp;
  for (const std::string& path : {files.certificate, files.key}) {
    struct stat facts {};
    (void)stat(path.c_str(), &facts);
    stamp += fmt::format("{} {} {}.{} ", facts.st_ino, facts.st_size, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
  }
  return stamp;
}

}  // namespace

Certificate::Certificate(TlsFiles files) : files_(std::move(files)), stamp_(stamp_of(files_)), context_(files_) {}

void Certificate::adopt(const Certificate& other) {
  if (other.stamp_ != stamp_ || fault_) {
    log::info("Serving the certificate in {}, which lasts until {}", other.files_.certificate,
              format_time(other.context_.expires_at()));
  }
  files_ = other.files_;
  stamp_ = other.stamp_;
  context_.adopt(other.context_);
  fault_.reset();
}

void Certificate::look_for_renewal() {
  const std::string stamp = stamp_of(files_);
  looks_since_change_ = stamp == stamp_ ? std::min(looks_since_change_ + 1, looks_to_settle) : 0;
  // A fault may pass with no change to the files, such as a lack of descriptors.
  if (stamp == stamp_ && !fault_) return;
  try {
    adopt(Certificate(files_));
  } catch (const Problem& problem) {
    stamp_ = stamp;
    fault_ = problem.what();
  }
}

std::optional<std::string> Certificate::fault() const {
  return looks_since_change_ == looks_to_settle ? fault_ : std::nullopt;
}

}  // namespace outboxd
