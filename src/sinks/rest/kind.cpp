#include "sinks/rest/kind.hpp"

#include "sinks/rest/settings.hpp"
#include "sinks/rest/sink.hpp"

namespace outboxd {
namespace {

using MakeSink = std::function<std::shared_ptr<Sink>(const SinkContext&)>;

class RestKind final : public Kind {
 public:
  explicit RestKind(MakeSink make_sink) : make_sink_(std::move(make_sink)) {}

  const KindTraits& traits() const override {
    static const KindTraits traits{.name = "rest",
                                   .label = "REST API",
                                   .about = "Keeps an API equal to the records, by PUT and DELETE",
                                   .is_mirror = true,
                                   .hears_of_erasures = true,
                                   .fields = declare_rest_fields()};
    return traits;
  }

  std::vector<FilledTemplate> fill_templates(JsonView settings, const Event& event) const override {
    if (!event.about_record) throw RenderError("A mirror is sent only records, and this event is about none");
    const bool removes = event.is_record("deleted");
    Document document{.key = event.record_key(), .seq = event.seq, .updated_at = event.timestamp()};
    if (!removes) document.data = JsonText(event.data());
    if (event.is_erasure()) document.erased_at = event.seq;
    HttpRequest request;
    (removes ? RestRequest::to_remove(settings) : RestRequest::to_store(settings))
        .write(request, event_of(document, event.json()["source"].string(), event.timestamp(), 0));
    return {{"method", request.method}, {"url", request.link.url}, {"body", request.body}};
  }

  std::shared_ptr<Sink> make_sink(const SinkContext& context) const override { return make_sink_(context); }

 private:
  JsonText complete(JsonText fields, const Fields& given) const override {
    check_rest_fields(fields.view(), given);
    return fields;
  }

  MakeSink make_sink_;
};

}  // namespace

std::shared_ptr<const Kind> make_rest_kind(Network& network) {
  return make_rest_kind([&network](const SinkContext& context) { return make_rest_sink(context, network); });
}

std::shared_ptr<const Kind> make_rest_kind(MakeSink make_sink) {
  return std::make_shared<RestKind>(std::move(make_sink));
}

}  // namespace outboxd
