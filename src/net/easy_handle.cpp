#include "net/easy_handle.hpp"

#include "net/ca_bundle.hpp"

namespace outboxd {
namespace {

/// libcurl keeps a name's address for a minute, and a busy connection for ever.
constexpr long connection_seconds_max = 60;

}  // namespace

EasyHandle::EasyHandle() : url_(nullptr, curl_url_cleanup), easy_(curl_easy_init(), curl_easy_cleanup) {}

void EasyHandle::set_up(const Link& link) {
  CURL* const easy = get();
  if (link_) curl_easy_reset(easy);
  link_ = link;
  set_url(link.url);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(link.timeout.count()));
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, connection_seconds_max);
  // Without this, abandoning a transfer waits for its name lookup, and the whole loop with it.
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
  // Set even when empty, or libcurl obeys http_proxy and no_proxy, also for loopback.
  curl_easy_setopt(easy, CURLOPT_PROXY, link.proxy.c_str());
  curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
  curl_easy_setopt(easy, CURLOPT_CAINFO, (link.ca_file.empty() ? system_ca_bundle() : link.ca_file).c_str());
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, system_ca_bundle().c_str());
  curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, nullptr);
  // libcurl would go on trusting what a destination's own file held for a day after it was renewed.
  if (!link.ca_file.empty()) curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
}

void EasyHandle::set_url(const std::string& url) {
  curl_easy_setopt(get(), CURLOPT_URL, url.c_str());
  url_.reset(curl_url());
  char* zone = nullptr;
  // This overrides the text, which would be parsed for each transfer. But 7.88 copies it without an IPv6 zone.
  if (curl_url_set(url_.get(), CURLUPART_URL, url.c_str(), CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK &&
      curl_url_get(url_.get(), CURLUPART_ZONEID, &zone, 0) == CURLUE_NO_ZONEID) {
    curl_easy_setopt(get(), CURLOPT_CURLU, url_.get());
  }
  curl_free(zone);
}

}  // namespace outboxd
