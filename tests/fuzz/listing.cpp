// An S3 server's answer to a listing.
#include "base/expect.hpp"
#include "fuzz/input.hpp"
#include "replica/objects/s3_listing.hpp"

namespace outboxd::test {

void fuzz(std::string_view input) {
  const auto objects = S3Page::read(input, S3Page::Of::objects);
  const auto versions = S3Page::read(input, S3Page::Of::versions);
  expect(!objects || !versions, "a listing is of one kind");
  if (!objects && !versions) return;
  const std::string_view cut = input.substr(0, input.find("Result"));
  expect(!S3Page::read(cut, objects ? S3Page::Of::objects : S3Page::Of::versions), "its start is no listing");
}

}  // namespace outboxd::test
