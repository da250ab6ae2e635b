#pragma once

#include "json/view.hpp"

// Meilisearch keeps what a patch of an index's settings does not name, and resets what it sets to null.
namespace outboxd::meilisearch {

/// The patch that resets all that `settings` sets. It holds names alone, so no embedder's key is copied.
JsonText reset_of(JsonView settings);

/// The patch that gives an index `settings`, and resets the rest of what `reset` names.
JsonText patch_of(JsonView settings, JsonView reset);

}  // namespace outboxd::meilisearch
