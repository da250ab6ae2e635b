#pragma once

#include <memory>

#include "sources/outboxd/follower.hpp"

namespace outboxd {

class Network;

std::shared_ptr<const SourceKind> make_outboxd_source_kind(Network& network);
/// With another way to the owner, and commits of another size.
std::shared_ptr<const SourceKind> make_outboxd_source_kind(follow::Reach reach, std::size_t batch_bytes);

}  // namespace outboxd
