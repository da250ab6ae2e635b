#include "net/client_identity.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "base/files.hpp"
#include "base/units.hpp"

namespace outboxd {
namespace {

constexpr off_t pem_bytes_max = mib;

std::string read_pem(std::string_view field, const std::string& path) {
  const auto fault = [&](const std::string& cause) {
    return std::runtime_error(fmt::format("Cannot read {} {}: {}", field, path, cause));
  };
  // Opening a pipe would otherwise block every transfer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts {};
  if (!file || fstat(file.get(), &facts) != 0) throw fault(error_text(errno));
  if (!S_ISREG(facts.st_mode) || facts.st_size == 0 || facts.st_size > pem_bytes_max) {
    throw fault("it must be a PEM file of at most " + format_size(pem_bytes_max));
  }
  std::string pem(static_cast<std::size_t>(facts.st_size), '\0');
  const ssize_t count = ::read(file.get(), pem.data(), pem.size());
  if (count < 0) throw fault(error_text(errno));
  pem.resize(static_cast<std::size_t>(count));
  return pem;
}

}  // namespace

std::string ClientIdentity::certificate_now() const {
  std::string certificate = read_pem("client_certificate", certificate_file);
  read_pem("client_key", key_file);
  return certificate;
}

}  // namespace outboxd
