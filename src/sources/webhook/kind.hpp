#pragma once

#include "sources/source_kind.hpp"

namespace outboxd {

/// Takes a provider's signed posts at `POST /v1/inbox/{name}`.
std::shared_ptr<const SourceKind> make_webhook_source_kind();

}  // namespace outboxd
