#pragma once

namespace outboxd {

/// The note that a mirror sets when a send or a search comes upon signs of a loss. `Mirror::is_suspect` is then asked
/// before its time.
inline constexpr const char* suspect_note = "suspect";

}  // namespace outboxd
