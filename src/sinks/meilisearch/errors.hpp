#pragma once

#include "json/view.hpp"
#include "model/outcome.hpp"

namespace outboxd::meilisearch {

/// What one of Meilisearch's errors, from a reply or a task, means for the documents that were sent. Its status does
/// not tell: a full disk is a 422, and an embedder that is down a 400.
Verdict verdict_of_error(JsonView error);

/// The server is at fault, so further calls are pointless for now.
bool is_outage(const Outcome& outcome);

}  // namespace outboxd::meilisearch
