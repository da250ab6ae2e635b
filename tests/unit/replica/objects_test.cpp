#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "base/crypto.hpp"
#include "net/aws_signature.hpp"
#include "replica/objects/folder_store.hpp"
#include "replica/objects/location.hpp"
#include "replica/objects/mount_watch.hpp"
#include "replica/read_ahead.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd::test {
namespace {

namespace fs = std::filesystem;
using Kind = ObjectFault::Kind;
using Names = std::vector<std::string>;

constexpr std::size_t roomy = 1 << 24;

std::optional<Kind> fault_in(const std::function<void()>& action) try {
  action();
  return std::nullopt;
} catch (const ObjectFault& fault) {
  return fault.kind;
}

std::optional<Kind> fault_in_decoding(std::string_view name, const KeyRing& keys, std::string_view stored) {
  return fault_in([&] { decode_object(name, keys, stored, roomy); });
}

std::string noise(std::size_t count) {
  std::mt19937 random(count);
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Names list_of(ObjectStore& store, const std::string& prefix, const std::string& after) {
  Names names;
  store.list(prefix, after, [&](const ListedObject& object) {
    names.push_back(object.name);
    return true;
  });
  return names;
}

ObjectLocation location_of(const std::string& url, std::string_view json) {
  Fields table(JsonView::trusted(json), "replica");
  return ObjectLocation::read(url, table);
}

/// A real folder that tells of each download before it begins.
class Watched final : public ObjectStore {
 public:
  Watched(const std::string& folder, std::function<void()> on_get)
      : real_(open_folder_store(folder, {})), on_get_(std::move(on_get)) {}

  void put(const std::string& name, std::string_view bytes) override { real_->put(name, bytes); }
  void get(const std::string& name, const ByteSink& out) override {
    on_get_();
    real_->get(name, out);
  }
  void list(const std::string& prefix, const std::string& after, const Visit& visit) override {
    real_->list(prefix, after, visit);
  }
  void remove(const std::string& name) override { real_->remove(name); }

 private:
  std::unique_ptr<ObjectStore> real_;
  std::function<void()> on_get_;
};

/// Each object holds its own name.
std::vector<ListedObject> store_named(ObjectStore& store, int count) {
  std::vector<ListedObject> objects;
  for (int index = 0; index < count; ++index) {
    const std::string name = std::to_string(index);
    const std::string stored = encode_object(name, {}, name);
    store.put(name, stored);
    objects.push_back({name, std::ssize(stored)});
  }
  return objects;
}

}  // namespace

TEST_CASE("objects: they are read ahead as far as the memory for that goes, and no further") {
  const TempFolder folder;
  const auto store = open_folder_store(folder.path(), {});
  auto wanted = store_named(*store, 30);
  constexpr int fitting = 8;
  for (ListedObject& object : wanted) object.bytes = ReadAhead::held_bytes_max / fitting;
  std::atomic<int> begun = 0;
  std::atomic<int> asked = 0;
  std::atomic<bool> has_overrun = false;
  const auto open = [&](const ObjectStore::Stop& /*stop*/) {
    return std::make_unique<Watched>(folder.path(), [&] {
      const int count = ++begun;
      if (count > asked + fitting) has_overrun = true;
      begun.notify_all();
    });
  };
  const KeyRing keys;
  ReadAhead contents(*store, keys, wanted, {open, 4});
  // It ends with objects unread, and its threads waiting for room.
  while (asked < 15) {
    for (int seen = begun; seen < asked + fitting; seen = begun) begun.wait(seen);
    const int index = asked++;
    CHECK(contents.next() == wanted[index].name);
  }
  CHECK_FALSE(has_overrun);
}

TEST_CASE("objects: what cannot be read ahead is fetched at its turn, and only then is a fault thrown") {
  const TempFolder folder;
  const auto store = open_folder_store(folder.path(), {});
  auto wanted = store_named(*store, 12);
  wanted[2].bytes = ReadAhead::held_bytes_max + 1;
  wanted[4].bytes = 1;
  store->remove(wanted[10].name);
  const bool are_refused = GENERATE(false, true);
  const auto open = [&](const ObjectStore::Stop& /*stop*/) {
    return std::make_unique<Watched>(folder.path(), [&] {
      if (are_refused) throw ObjectFault(Kind::away, "Too many connections");
    });
  };
  const KeyRing keys;
  ReadAhead contents(*store, keys, wanted, {open, 3});
  for (int index = 0; index < 10; ++index) CHECK(contents.next() == wanted[index].name);
  CHECK(fault_in([&] { contents.next(); }) == Kind::missing);
}

TEST_CASE("objects: content of any size comes back, however it is fed") {
  const KeyRing keys = GENERATE(KeyRing(), KeyRing().rotated());
  std::vector<std::string> contents{"", "a", std::string(131072, 'x'), std::string(3'000'000, 'x'), noise(300'000)};
  // One of these fills its first chunk to the byte.
  for (std::size_t size = 65520; size < 65540; ++size) contents.push_back(noise(size));
  for (const std::string& content : contents) {
    CAPTURE(content.size());
    CHECK((decode_object("a/b", keys, encode_object("a/b", keys, content), roomy) == content));

    std::string back;
    ObjectDecoder decoder("a/b", keys, [&](std::string_view bytes) { back += bytes; });
    ObjectEncoder encoder("a/b", keys, [&](std::string_view bytes) {
      for (std::size_t at = 0; at < bytes.size(); at += 37) decoder.write(bytes.substr(at, 37));
    });
    for (std::size_t at = 0; at < content.size(); at += 9999) encoder.write(std::string_view(content).substr(at, 9999));
    encoder.finish();
    decoder.finish();
    CHECK((back == content));
  }
}

TEST_CASE("objects: every cut, change, addition and swap is damage") {
  const KeyRing keys = GENERATE(KeyRing(), KeyRing().rotated());
  const std::string small = encode_object("a", keys, "some content");
  for (std::size_t at = 0; at < small.size(); ++at) {
    std::string changed = small;
    changed[at] ^= 1;
    CHECK(fault_in_decoding("a", keys, changed) == Kind::damaged);
    CHECK(fault_in_decoding("a", keys, small.substr(0, at)) == Kind::damaged);
  }
  CHECK(fault_in_decoding("a", keys, small + 'x') == Kind::damaged);
  CHECK(fault_in_decoding("b", keys, small) == Kind::damaged);
  CHECK(fault_in([&] { decode_object("a", keys, small, 11); }) == Kind::damaged);

  constexpr std::size_t header = 40;
  constexpr std::size_t chunk = 65536 + 17;
  const std::string large = encode_object("a", keys, noise(200'000));
  const auto part = [&](std::size_t index) { return large.substr(header + index * chunk, chunk); };
  const std::string start = large.substr(0, header);
  CHECK(fault_in_decoding("a", keys, start + part(0) + part(1) + part(2) + part(3)) == std::nullopt);
  CHECK(fault_in_decoding("a", keys, start + part(0) + part(1) + part(2)) == Kind::damaged);
  CHECK(fault_in_decoding("a", keys, start + part(0) + part(2) + part(1) + part(3)) == Kind::damaged);
  CHECK(fault_in_decoding("a", keys, start + part(0) + part(1) + part(3)) == Kind::damaged);
}

TEST_CASE("objects: a missing key is told from damage, and a key trusts nothing unencrypted") {
  const KeyRing keys = KeyRing().rotated();
  const std::string content = noise(100);
  const std::string stored = encode_object("a", keys, content);
  CHECK(stored.find(content) == std::string::npos);
  CHECK(fault_in_decoding("a", keys.rotated(), stored) == std::nullopt);
  CHECK(fault_in_decoding("a", keys, encode_object("a", keys.rotated(), content)) == Kind::locked);
  CHECK(fault_in_decoding("a", {}, stored) == Kind::locked);
  CHECK(fault_in_decoding("a", keys, encode_object("a", {}, content)) == Kind::unencrypted);
}

TEST_CASE("objects: a folder lists as S3 does, and keeps nothing else") {
  const TempFolder scratch;
  const std::string folder = scratch.path() + "/new/till";
  bool stops = false;
  const auto store = open_folder_store(folder, [&] { return stops; });
  CHECK(list_of(*store, "", "").empty());
  CHECK(fault_in([&] { store->get("a", {}); }) == Kind::missing);
  CHECK(!path_exists(folder));

  const Names names{"a-b", "a.b/c", "a/0/x", "a/0/y", "a/1", "a0", "b/c"};
  for (const std::string& name : names) store->put(name, name);
  for (const std::string prefix : {"", "a", "a/", "a/0", "a/0/x", "c/"}) {
    for (const std::string after : {"", "a", "a/", "a/0/x", "a/~", "b/c"}) {
      Names wanted = names;
      std::erase_if(wanted, [&](const std::string& name) { return !name.starts_with(prefix) || name <= after; });
      CAPTURE(prefix, after);
      CHECK(list_of(*store, prefix, after) == wanted);
    }
  }

  const std::string leftover = folder + "/.outboxd-unfinished/of-a-killed-box";
  std::ofstream(leftover) << "half";
  CHECK(list_of(*store, "", "") == names);
  const std::string content = noise(600'000);
  store->put("b/c", content);
  CHECK(!path_exists(leftover));
  std::string back;
  store->get("b/c", [&](std::string_view bytes) { back += bytes; });
  CHECK((back == content));

  store->remove("b/c");
  store->remove("b/c");
  CHECK(!path_exists(folder + "/b"));
  stops = true;
  CHECK(fault_in([&] { store->put("c", ""); }) == Kind::stopped);
}

TEST_CASE("objects: nothing is written in the place of a disk that is away") {
  const TempFolder scratch;
  const std::string stick = scratch.path() + "/stick";
  const auto store = open_folder_store(stick + "/till", {});
  store->put("a", "");
  store->put("b", "");
  fs::rename(stick, stick + "-out");
  CHECK(fault_in([&] { store->put("c", ""); }) == Kind::away);
  CHECK(fault_in([&] { list_of(*store, "", ""); }) == Kind::away);
  CHECK(!path_exists(stick));
  fs::rename(stick + "-out", stick);
  CHECK(list_of(*store, "", "") == Names{"a", "b"});

  const std::string fstab = scratch.path() + "/fstab";
  std::ofstream(fstab) << "LABEL=STICK " << fs::canonical(stick).string() << " vfat nofail 0 0\n";
  CHECK(MountWatch(stick + "/till", fstab).look().value_or("").starts_with("nothing is mounted at"));
  CHECK(!MountWatch(stick + "y/till", fstab).look());
  CHECK(MountWatch("/run/media/no-such-user/stick/till", fstab).look());
}

// The four examples of "Signature Calculations for the Authorization Header", in Amazon's S3 API Reference.
TEST_CASE("objects: requests are signed as in Amazon's examples") {
  const auto sign = [](RequestToSign request, std::string_view body = "") {
    request.host = "examplebucket.s3.amazonaws.com";
    request.body_digest = hex_encode(sha256({body}));
    request.region = "us-east-1";
    request.time = parse_time("2013-05-24T00:00:00Z").value();
    return sign_for_s3({"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, std::move(request));
  };
  const auto get = sign({.method = "GET", .path = "/test.txt", .headers = {{"range", "bytes=0-9"}}});
  CHECK(get.headers.back() ==
        "authorization: AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
        "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
        "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");

  // Spare blanks do not count.
  const std::string date = GENERATE("Fri, 24 May 2013 00:00:00 GMT", " Fri,   24 May 2013 00:00:00 GMT ");
  const HeadersToSign headers{{"date", date}, {"x-amz-storage-class", "REDUCED_REDUNDANCY"}};
  const auto put = sign({.method = "PUT", .path = "/test$file.text", .headers = headers}, "Welcome to Amazon S3.");
  CHECK(put.target == "/test%24file.text");
  CHECK(put.headers.back().ends_with("=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"));

  const auto lifecycle = sign({.method = "GET", .path = "/", .query = {{"lifecycle", ""}}});
  CHECK(lifecycle.headers.back().ends_with("=fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));

  const auto listing = sign({.method = "GET", .path = "/", .query = {{"prefix", "J"}, {"max-keys", "2"}}});
  CHECK(listing.target == "/?max-keys=2&prefix=J");
  CHECK(listing.headers.back().ends_with("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));

  CHECK(sign({.path = "/a b/c+d", .query = {{"token", "1+2/3= 4"}}}).target == "/a%20b/c%2Bd?token=1%2B2%2F3%3D%204");
}

TEST_CASE("objects: a location is read, or refused by the field at fault") {
  const std::string login = R"("access_key":"a","secret_key":"b")";
  const auto at = [&](std::string_view endpoint, std::string_view more = "") {
    return fmt::format(R"({{{},"endpoint":"{}"{}}})", login, endpoint, more);
  };
  const auto amazon = location_of("s3://shops/tills/3/", at("https://s3.eu-west-1.amazonaws.com/"));
  CHECK(std::tie(amazon.bucket, amazon.path, amazon.region) == std::tuple("shops", "tills/3", "eu-west-1"));
  CHECK(amazon.is_virtual_hosted);
  CHECK(!location_of("s3://my.shops", at("https://s3.eu-west-1.amazonaws.com")).is_virtual_hosted);
  CHECK(location_of("s3://shops", at("https://s3.example.com")).region == "us-east-1");
  CHECK(location_of("file:///mnt/my%20stick/", "{}").path == "/mnt/my stick");

  const std::string sound = at("http://127.0.0.1:9000");
  for (const auto& [url, json, field] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"https://example.com/shops", "{}", "url"},
           {"file://mnt/stick", "{}", "url"},
           {"file:///", "{}", "url"},
           {"file:///mnt/stick", sound, "endpoint"},
           {"s3://", sound, "url"},
           {"s3://a:b@shops/till", sound, "url"},
           {"s3://shops/a/../b", sound, "url"},
           {"s3://shops", "{" + login + "}", "endpoint"},
           {"s3://shops", at("http://127.0.0.1/shops"), "endpoint"},
           {"s3://shops", at("http://127.0.0.1", R"(,"addressing":"virtual")"), "addressing"},
           {"s3://shops", at("http://127.0.0.1", R"(,"region":"a:b")"), "region"},
           {"s3://shops", R"({"endpoint":"http://127.0.0.1","access_key":"a"})", "secret_key"},
           {"s3://shops", at("http://127.0.0.1", R"(,"session_token":"a\r\nb")"), "session_token"},
           {"s3://shops", at("http://127.0.0.1", R"(,"credentials_file":"/run/s3.json")"), "access_key"},
           {"file:///mnt/stick", R"({"session_token":"a"})", "session_token"},
       }) {
    CAPTURE(url, json);
    CHECK_THROWS_WITH(location_of(url, json), Catch::Contains("replica." + field));
  }
}

}  // namespace outboxd::test
