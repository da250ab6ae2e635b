#pragma once

#include "api/routes.hpp"
#include "sources/running_source.hpp"

namespace outboxd {

/// The inboxes alone. A signature stands in for a token there, so no guard is asked. `sources` outlives the result.
Handler serve_inboxes(Sources& sources);
/// Gives the inboxes' requests to `inboxes`, and all others to `others`.
Handler with_inboxes(Handler inboxes, Handler others);

void write_source_metrics(MetricsText& out, const std::vector<SourceStatus>& sources);

}  // namespace outboxd
