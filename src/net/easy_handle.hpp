#pragma once

// For `net` alone: it brings libcurl with it.
#include <curl/curl.h>

#include <memory>
#include <optional>

#include "net/link.hpp"

namespace outboxd {

/// libcurl's handle for one transfer at a time. It keeps the options of its link from one transfer to the next.
class EasyHandle {
 public:
  EasyHandle();

  CURL* get() const { return easy_.get(); }

  bool is_set_up_for(const Link& link) const { return link_ == link; }
  /// Forgets every option, and sets those that follow from the link. Its identity is left out, since the files may
  /// change between transfers.
  void set_up(const Link& link);

 private:
  void set_url(const std::string& url);

  std::optional<Link> link_;
  /// It must outlive `easy_`.
  std::unique_ptr<CURLU, void (*)(CURLU*)> url_;
  std::unique_ptr<CURL, void (*)(CURL*)> easy_;
};

}  // namespace outboxd
