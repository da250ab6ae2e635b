#pragma once

#include "sources/source_kind.hpp"

namespace outboxd {

/// The member of a record that holds the headers that its source keeps.
inline constexpr std::string_view kept_headers_member = "_headers";

std::unique_ptr<Inlet> make_inbox(const InletContext& context);

}  // namespace outboxd
