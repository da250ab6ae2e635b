#pragma once

#include "model/kind.hpp"

namespace outboxd {

/// The built-in search index. One file at `path` and one thread serve all its destinations, and neither exists until
/// one of them needs it. `vfs` names a SQLite VFS; empty means the system's.
std::shared_ptr<const Kind> make_search_kind(const std::string& path, const std::string& vfs = {});

}  // namespace outboxd
