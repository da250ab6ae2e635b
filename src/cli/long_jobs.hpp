// What the commands that change many records have in common.
#pragma once

#include "cli/client_commands.hpp"

namespace outboxd {

/// `what` ends the help, as in `would be deleted`.
Option at_most_option(const std::string& what);

/// Runs `ask`. The hint of a refusal names the API's parameters, which become flags.
JsonText with_flags_in_hints(const std::function<JsonText()>& ask);

/// Sends a request that has `progress=true`, and draws that. Returns the result, which has the member `count`.
JsonText follow_job(const Client& client, ClientRequest request, std::string_view count);

/// `records delete` and `records patch`.
Command bulk_delete_command();
Command bulk_patch_command();

}  // namespace outboxd
