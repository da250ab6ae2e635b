#pragma once

#include <optional>
#include <string>

#include "http/tls.hpp"

namespace outboxd {

/// The server's certificate, kept in step with its files. For one thread, though `context` serves any.
class Certificate {
 public:
  /// Throws a `Problem` that names the file at fault.
  explicit Certificate(TlsFiles files);

  const TlsContext& context() const { return context_; }
  /// New connections get the other's certificate, and its files are watched from now on.
  void adopt(const Certificate& other);

  /// Takes up files that have changed. If they are unusable, the old certificate goes on serving.
  void look_for_renewal();
  /// Why the files are unusable, once they have stayed so for longer than a renewal takes to write both.
  std::optional<std::string> fault() const;

 private:
  TlsFiles files_;
  /// Of the files as they were when last read.
  std::string stamp_;
  TlsContext context_;
  std::optional<std::string> fault_;
  int looks_since_change_ = 0;
};

}  // namespace outboxd
