#include "files/ids.hpp"

#include <algorithm>

#include "base/crypto.hpp"
#include "base/text.hpp"

namespace outboxd {
namespace {

constexpr std::size_t digest_bytes = 12;

}  // namespace

std::string joined_id(const std::vector<std::string>& parts) {
  if (parts.size() == 1) return parts.front();
  if (std::ranges::all_of(parts, &std::string::empty)) return {};
  std::string id;
  for (std::string part : parts) {
    replace_all(part, "%", "%25");
    replace_all(part, "~", "%7E");
    id.append(part).push_back('~');
  }
  id.pop_back();
  return id;
}

std::string id_from_content(JsonView record) {
  auto members = record.members();
  std::ranges::sort(members, {}, [](const JsonMember& member) { return member.key.text(); });
  std::string content;
  for (const auto& [key, value] : members) content.append(key.text()).append(value.text()).push_back('\n');
  return hex_encode(sha256({content}).substr(0, digest_bytes));
}

}  // namespace outboxd
