// What a search of the built-in index finds, and in what order.
#include <set>

#include "support/index_rig.hpp"

namespace outboxd::test {

TEST_CASE_METHOD(IndexRig, "index: case and accents are ignored, in any script") {
  const std::vector<std::pair<std::string, std::string>> cases{{"Baden-Württemberg", "wurttemberg"},
                                                               {"Zurich", "ZÜRICH"},
                                                               {"Cafe\u0301s", "cafés"},
                                                               {"Straße", "STRASSE"},
                                                               {"Łódzkie", "lodzkie"},
                                                               {"Trøndelag", "tronde"},
                                                               {"Đắk Lắk", "dak lak"},
                                                               {"İstanbul", "istanbul"},
                                                               {"Ἀ Αθήνας", "ΑΘΗΝΑΣ"},
                                                               {"Орёл", "орел"},
                                                               {"ＡＢＣ１２", "abc12"},
                                                               {"Hawaiʻi", "hawaii"},
                                                               {"東京都の倉庫", "倉庫"},
                                                               {"서울에서", "서울"},
                                                               {"महाराष्ट्र", "महारा"},
                                                               {"新iPhone壳", "iphone"}};
  for (const auto& [stored, typed] : cases) {
    CAPTURE(stored, typed);
    put("0", json_object("name", stored).text());
    CHECK(find(typed) == Ids{"0"});
  }
  put("0", R"({"name":"京都と東"})");
  CHECK(find("東京").empty());
}

TEST_CASE_METHOD(IndexRig, "index: ways of writing one word find each other") {
  const std::vector<std::pair<std::string, std::string>> same{{"ﾕｰｻﾞｰ", "ユーザー"},
                                                              {"ユーサ\u3099ー", "ゆーざー"},
                                                              {"ハ゜ン", "パン"},
                                                              {"\u1109\u1165\u110B\u116E\u11AF", "서울"},
                                                              {"\uF900", "\u8C48"},
                                                              {"㍿", "株式会社"},
                                                              {"葛\U000E0100城", "葛城"},
                                                              {"Vie\u0323\u0302t", "VIỆT"},
                                                              {"oﬃce", "office"},
                                                              {"Donau\u00ADschiff", "Donauschiff"},
                                                              {"𝐁𝐨𝐥𝐝", "bold"},
                                                              {"35 µm", "35 μm"},
                                                              {"2㎡", "2 m2"},
                                                              {"Acme™ nail", "acme tm nail"},
                                                              {"ὁδός", "ΟΔΟΣ"},
                                                              {"Маи\u0306", "МАЙ"},
                                                              {"ᲗᲑᲘᲚᲘᲡᲘ", "თბილისი"},
                                                              {"שָׁלוֹם", "שלום"},
                                                              {"أَحْمَد", "احمـــد"},
                                                              {"كتابي", "کتابی"},
                                                              {"\uFEFB", "لا"},
                                                              {"می\u200Cروم", "میروم"},
                                                              {"١٢٣", "123"},
                                                              {"४२", "๔๒"},
                                                              {"\u095Bरा", "जरा"},
                                                              {"கெ\u0BBEடி", "க\u0BCAடி"},
                                                              {"น\u0E33", "น\u0E4D\u0E32"}};
  for (const auto& [one, other] : same) {
    for (const auto& [stored, typed] : {std::pair(one, other), std::pair(other, one)}) {
      CAPTURE(stored, typed);
      put("x", json_object("name", "a " + stored + " z").text());
      CHECK(find(typed + " z") == Ids{"x"});
    }
  }
  const std::vector<std::pair<std::string, std::string>> different{{"ガス", "カス"}, {"パン", "バン"}, {"한", "하"},
                                                                   {"мой", "мои"},   {"काम", "कम"},    {"ข้าว", "ขาว"}};
  for (const auto& [stored, typed] : different) {
    CAPTURE(stored, typed);
    put("x", json_object("name", stored + " z").text());
    CHECK(find(typed + " z").empty());
  }
}

TEST_CASE_METHOD(IndexRig, "index: a value that equals the query comes first") {
  put("longer", R"({"sku":"AB-1000"})");
  put("mention", R"({"note":"AB-100 AB-100"})");
  put("spaced", R"({"sku":"ab 100"})");
  put("very", R"({"sku":"AB-100","name":"Steel hinge for garden gates"})");
  CHECK(find("AB-100") == Ids{"very", "spaced", "mention", "longer"});
  put("twice", R"({"name":"tea tea"})");
  put("tea", R"({"name":"A pot with a long description"})");
  CHECK(find("TEA") == Ids{"tea", "twice"});
  put("city", R"({"name":"東京","note":"one two three four five six"})");
  put("tower", R"({"name":"東京塔"})");
  CHECK(find("東京") == Ids{"city", "tower"});
}

TEST_CASE_METHOD(IndexRig, "index: a search keeps to the collections that may be read") {
  put("1", R"({"v":"crate"})");
  const auto count = [&](const std::optional<std::string>& collection, const Ids& readable) {
    return index().search({.text = "crate", .collection = collection, .limit = 9, .readable = readable}).size();
  };
  CHECK(count({}, {"other", "things"}) == 1);
  CHECK(count("things", {"things"}) == 1);
  CHECK(count({}, {"Things", "thing"}) == 0);
  CHECK(count("things", {"other"}) == 0);
  CHECK(count({}, {}) == 0);
}

TEST_CASE_METHOD(IndexRig, "index: paging neither skips nor repeats what did not change") {
  // More than two windows of a finished word, and more longer words than are listed one by one.
  constexpr int count = 12'500;
  const auto text_for = [&](int kind) {
    if (kind % 25 == 0) return std::string(R"({"v":"crate"})");
    if (kind % 25 == 1) return R"({"v":"crate)" + std::to_string(kind) + R"("})";
    return R"({"v":"crate)" + repeated(" x", 1 + kind % 7) + R"("})";
  };
  std::vector<Delivery> batch;
  std::set<std::string> unchanged;
  batch.reserve(static_cast<std::size_t>(count));
  for (int each = 0; each < count; ++each) {
    batch.push_back(change(*unchanged.insert(std::to_string(each)).first, 1, text_for(each)));
  }
  send(std::move(batch));

  int fresh = count;
  const Ids found = page_through("crate", 450, [&] {
    std::vector<Delivery> changes;
    for (int each = 0; each < 30; ++each) {
      const std::string id = std::to_string(each % 3 == 0 ? ++fresh : random.next() % count);
      unchanged.erase(id);
      changes.push_back(change(id, 2, each % 3 == 1 ? "" : text_for(static_cast<int>(random.next() % 1000))));
    }
    send(std::move(changes));
  });
  Ids kept;
  std::ranges::copy_if(found, std::back_inserter(kept), [&](const std::string& id) { return unchanged.contains(id); });
  std::ranges::sort(kept);
  CHECK((kept == Ids(unchanged.begin(), unchanged.end())));
  CHECK(problem_code([&] { index().search({.text = "crate", .after = "2", .limit = 1}); }) == "invalid_parameter");
}

TEST_CASE_METHOD(IndexRig, "index: values at any depth and the id are found, keys are not") {
  const char* json = R"({"customer":{"tags":[["rush"]],"note":"two\nlines\u0000here"},"total":12950,"paid":true})";
  put("INV-7", json);
  for (const char* text : {"rush", "12950", "inv-7", "lines here"}) CHECK(find(text) == Ids{"INV-7"});
  for (const char* text : {"customer", "true", "rush absent", "rus 12950"}) CHECK(find(text).empty());
  CHECK(snippet("rush", "INV-7", json) == "rush · two lines here · 12950 · INV-7");
}

TEST_CASE_METHOD(IndexRig, "index: nothing in a query is syntax") {
  put("1", R"({"name":"salt and pepper, 3\" mill"})");
  put("2", R"({"name":"salt"})");
  for (const char* text : {"salt AND", "\"pepper", "-pepper", "pepper*", "(salt) ^mill", "salt:pepper", "3\" + mill"}) {
    CAPTURE(text);
    CHECK(find(text) == Ids{"1"});
  }
  for (const char* text : {"", "*", "\"", "salt OR pepper", "salt NOT pepper", "NEAR(salt mill)"}) {
    CHECK(find(text).empty());
  }
  CHECK(find(repeated("salt ", 102)).size() == 2);
  CHECK(problem_code([&] { find(repeated("salt ", 103)); }) == "invalid_parameter");
  CHECK(problem_code([&] { find("\xff"); }) == "invalid_parameter");
}

TEST_CASE_METHOD(IndexRig, "index: finished words, words in order and short records come first") {
  put("1", R"({"name":"Bernau"})");
  put("2", R"({"name":"Bern"})");
  put("3", R"({"name":"York New"})");
  put("4", R"({"name":"New York"})");
  put("5", R"({"name":"a crate with one mill among many other things"})");
  put("6", R"({"name":"mill"})");
  CHECK(find("bern") == Ids{"2", "1"});
  CHECK(find("new yo") == Ids{"4", "3"});
  CHECK(find("mill") == Ids{"6", "5"});
}

TEST_CASE_METHOD(IndexRig, "index: a snippet shows where the words are, also in a huge record") {
  const std::string filler = repeated("lörem ", 60'000);
  const std::string json = json_object("text", "red " + filler + "a red bicycle " + filler).text();
  const std::string found = snippet("red bicy", "1", json);
  CHECK_THAT(found, Catch::StartsWith("…lörem ") && Catch::Contains("a red bicycle") && Catch::EndsWith(" lörem…"));
  CHECK(found.size() < 170);
  CHECK_THAT(snippet("lorem", "1", json), Catch::StartsWith("red lörem"));
}

}  // namespace outboxd::test
