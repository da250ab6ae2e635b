#include "sinks/templates/escapes.hpp"
#include "sinks/templates/json_template.hpp"
#include "sinks/templates/url_template.hpp"
#include "support/catch.hpp"
#include "support/fakes.hpp"

namespace outboxd {
namespace {

using Catch::Contains;
using test::repeated;

JsonText event_with(const std::string& data) { return JsonText::parse(R"({"type":"t","data":)" + data + "}"); }

std::string render(const std::string& source, const std::string& data, Escape escape = as_text) {
  return Template(source).render(event_with(data).view(), escape);
}

std::string render_json(const std::string& source, const std::string& data) {
  JsonWriter out;
  JsonTemplate(JsonText::parse(source).view()).render(out, event_with(data).view());
  return out.take();
}

TEST_CASE("templates reach names that hold a dot") {
  const std::string data = R"({"Total incl. VAT":5,"d":{"total":0},"items":[{"sum":{"d.total":7},"Art.Nr":"x"}]})";
  CHECK(render("{{data.Total incl. VAT}} {{data.items.0.sum.d.total}}", data) == "5 7");
  CHECK(render("{{#data.items}}{{Art.Nr}} {{sum.d.total}}{{/data.items}}", data) == "x 7");
  CHECK(render_json(R"({"n":"{{data.Total incl. VAT}}"})", data) == R"({"n":5})");
}

TEST_CASE("templates print values as they were written") {
  CHECK(render("{{data.a}} {{data.b}} {{data.c}}", R"({"a":18446744073709551617,"b":12.50,"c":1E3})") ==
        "18446744073709551617 12.50 1E3");
  CHECK(render("{{data.y}} {{data.n}} [{{data.z}}{{data.no.such}}]", R"({"y":true,"n":false,"z":null})") ==
        "true false []");
  CHECK(render("{{data}} {{data.l.1}}", R"({"z":1,"l":[1,2.0]})") == R"({"z":1,"l":[1,2.0]} 2.0)");
  CHECK(render("{{data.a}}", R"({"a":"{{type}} <&>"})") == "{{type}} <&>");
  CHECK(render("{{data.a}} {{{data.a}}}", R"({"a":"<'&\">"})", as_html) == R"(&lt;&#39;&amp;&quot;&gt; <'&">)");
  CHECK(render("{{=<% %>=}}{{<%type%>}}", "{}") == "{{t}}");
}

TEST_CASE("template sections loop, branch and leave no blank lines") {
  const std::string list = "Lines:\n  {{#data.lines}}\n- {{n}} {{type}}\n  {{/data.lines}}\n{{! note }}\nEnd";
  CHECK(render(list, R"({"lines":[{"n":1},{"n":2,"type":"own"}]})") == "Lines:\n- 1 t\n- 2 own\nEnd");
  CHECK(render(list, R"({"lines":[]})") == "Lines:\nEnd");
  const std::string branch = "{{#data.v}}yes {{.}}{{/data.v}}{{^data.v}}no{{/data.v}}";
  for (const std::string falsy : {"null", "false", R"("")", "[]"}) {
    CHECK(render(branch, R"({"v":)" + falsy + "}") == "no");
  }
  CHECK(render(branch, R"({"v":0})") == "yes 0");
}

TEST_CASE("templates that are broken or unbounded are refused") {
  CHECK_THROWS_WITH(Template("{{type"), Contains("Unclosed tag"));
  CHECK_THROWS_WITH(Template("{{#data}}x{{/date}}"), Contains("Unclosed section"));
  CHECK_THROWS_WITH(Template("{{/data}}"), Contains("Unopened section"));
  CHECK_THROWS_WITH(Template("{{total}}"), Contains("under data"));
  CHECK_THROWS_WITH(Template("{{> footer}}"), Contains("partial"));
  CHECK_THROWS_WITH(Template("{{=< >=}}" + repeated("<#.>", 16000) + repeated("</.>", 16000)), Contains("deep"));
  CHECK_THROWS_WITH(Template("{{=< >=}}" + repeated("<#>", 43000)), Contains("deep"));
  CHECK_THROWS_WITH(Template("{{=< >=}}" + repeated("<#>", 4000)), Contains("Unclosed section"));
  CHECK_THROWS_WITH(Template(repeated("{{#.}}", 17) + repeated("{{/.}}", 17)), Contains("16 deep"));

  const std::string data = R"({"l":[0)" + repeated(",0", 2000) + R"(],"s":")" + repeated("x", 4000) + "\"}";
  CHECK_THROWS_WITH(render("{{#data.l}}{{#data.l}}{{/data.l}}{{/data.l}}", data), Contains("steps"));
  CHECK_THROWS_WITH(render("{{#data.l}}{{data.s}}{{/data.l}}", data), Contains("4MiB"));
}

TEST_CASE("templates have an escape for braces that are text") {
  CHECK(render("{{'{{'}}total}} {{'{'}}{{data}}} {{#data}}{{ '{{' }}{{/data}}", "7") == "{{total}} {7} {{");
  CHECK(Template("{{'{{'}}x}}").is_fixed());
  CHECK(render_json(R"(["{{'{{'}}"])", "1") == R"(["{{"])");
  CHECK_THROWS_WITH(Template("{{'x'}}"), Contains("no event has"));
  CHECK_THROWS_WITH(UrlTemplate("http://h/{{total}}"), Contains("no event has"));
  CHECK_THROWS_WITH(UrlTemplate("http://h/?q={{data"), Contains("Unclosed tag"));
}

TEST_CASE("templates in JSON keep types, and stay JSON") {
  CHECK(render_json(R"({"{{type}}":["{{data.n}}","{{data.no}}"," {{data.s}}\n",1.50]})", R"({"n":2.0,"s":"\"}"})") ==
        R"({"{{type}}":[2.0,null," \"}\n",1.50]})");
  CHECK(render_json(R"(["{{#data}}{{.}};{{/data}}",""])", "[1,2]") == R"(["1;2;",""])");
  CHECK(render_json('"' + repeated("#", 5000) + "{{data}}\"", "1") == '"' + repeated("#", 5000) + "1\"");
  CHECK_THROWS_WITH(render_json(R"(["{{data"])", "1"), "has a {{ with no }} after it");
  CHECK_THROWS_WITH(render_json('[' + repeated(R"("{{data}}",)", 17) + "0]", '"' + repeated("x", mib) + '"'),
                    Contains("16MiB"));
}

TEST_CASE("templates in a URL cannot change its host or climb its path") {
  const UrlTemplate url("https://u:{{type}}@h/a/{{data}}?q={{data}}&e={{subject}}#{{type}}");
  CHECK(url.render(event_with(R"("../@é ?&")").view()) ==
        "https://u:{{type}}@h/a/..%2F%40%C3%A9%20%3F%26?q=..%2F%40%C3%A9%20%3F%26&e=#{{type}}");
  for (const char* value : {R"("")", R"(".")", R"("..")", "null"}) {
    CHECK_THROWS_AS(url.render(event_with(value).view()), RenderError);
  }
  CHECK(UrlTemplate("http://h").is_fixed());
}

TEST_CASE("templates in headers and topics keep each value in its place") {
  CHECK(render("{{{data}}}", R"("a\r\nB: é\u0085\u0000")", as_header_value) == "a  B: é  ");
  CHECK(render("s/{{{data}}}", R"("$a/+#% é$\u0000\u0085")", as_mqtt_level) == "s/%24a%2F%2B%23%25 é$%00%C2%85");
  CHECK(render("{{data}}", R"("\ufdd0\uffff\ud83f\udffe\ufffd\u7fff")", as_mqtt_level) ==
        "%EF%B7%90%EF%BF%BF%F0%9F%BF%BE\uFFFD\u7FFF");
  CHECK(render("s.{{data}}.{{subject}}", R"("a.*> %/é\r\n")", as_nats_token) == "s.a%2E%2A%3E%20%25/é%0D%0A._");
  CHECK(as_nats_token("orders.created", {"type"}) == "orders.created");
  CHECK(as_nats_token("a..>", {"type"}) == "a%2E%2E%3E");
}

}  // namespace
}  // namespace outboxd
