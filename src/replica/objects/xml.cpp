#include "replica/objects/xml.hpp"

#include <expat.h>

#include <memory>
#include <string>

namespace outboxd {
namespace {

constexpr std::size_t path_bytes_max = 512;

struct Reading {
  XML_Parser parser;
  const std::function<void(std::string_view, std::string_view)>& visit;
  /// With a `/` in front.
  std::string path;
  std::string text;
};

void on_start(void* self, const char* name, const char** /*attributes*/) {
  auto& reading = *static_cast<Reading*>(self);
  reading.path.append("/").append(name);
  reading.text.clear();
  if (reading.path.size() > path_bytes_max) XML_StopParser(reading.parser, XML_FALSE);
}

void on_end(void* self, const char* /*name*/) {
  auto& reading = *static_cast<Reading*>(self);
  reading.visit(std::string_view(reading.path).substr(1), reading.text);
  reading.path.resize(reading.path.rfind('/'));
  reading.text.clear();
}

void on_text(void* self, const char* text, int count) {
  static_cast<Reading*>(self)->text.append(text, static_cast<std::size_t>(count));
}

void on_doctype(void* self, const char* /*name*/, const char* /*system*/, const char* /*id*/, int /*has_subset*/) {
  XML_StopParser(static_cast<Reading*>(self)->parser, XML_FALSE);
}

}  // namespace

bool read_xml(std::string_view document, const std::function<void(std::string_view, std::string_view)>& visit) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr), XML_ParserFree);
  Reading reading{parser.get(), visit};
  XML_SetUserData(parser.get(), &reading);
  XML_SetElementHandler(parser.get(), on_start, on_end);
  XML_SetCharacterDataHandler(parser.get(), on_text);
  XML_SetStartDoctypeDeclHandler(parser.get(), on_doctype);
  return XML_Parse(parser.get(), document.data(), static_cast<int>(document.size()), XML_TRUE) == XML_STATUS_OK;
}

}  // namespace outboxd
