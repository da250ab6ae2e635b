#pragma once

#include "model/kind.hpp"

namespace outboxd {

class Network;

/// Mail over SMTP, written from templates.
std::shared_ptr<const Kind> make_mail_kind(Network& network);

}  // namespace outboxd
