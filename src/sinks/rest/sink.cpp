#include "sinks/rest/sink.hpp"

#include <algorithm>

#include "model/destination.hpp"
#include "sinks/link_fields.hpp"

namespace outboxd {
namespace {

std::string first_collection_of(const Filter& filter) {
  const JsonText json = filter.to_json();
  std::string name = json.view()["collections"].elements().front().string();
  std::ranges::replace(name, '*', 'x');
  return name;
}

class HttpRestSink final : public RestSink {
 public:
  HttpRestSink(const SinkContext& context, Network& network) : RestSink(context), courier_(context, network) {}

  SinkShape shape() const override { return {.outlasts_timeout = courier_.outlasts_timeout()}; }

 private:
  Cancel carry(HttpRequest request, Courier::Judge judge, Done done) override {
    return courier_.send(std::move(request), 1, std::move(judge), std::move(done));
  }

  Courier courier_;
};

}  // namespace

RestSink::RestSink(const SinkContext& context)
    : to_store_(std::make_shared<const RestRequest>(RestRequest::to_store(context.destination.fields.view()))),
      to_remove_(std::make_shared<const RestRequest>(RestRequest::to_remove(context.destination.fields.view()))),
      link_(link_of(context)),
      clock_(context.clock),
      random_(context.random),
      source_(context.source),
      test_collection_(first_collection_of(context.destination.filter)) {}

Sink::Cancel RestSink::send(std::vector<Delivery> batch, Done done) {
  const Document& document = batch.front().document.value();
  const std::shared_ptr<const RestRequest>& which = document.data ? to_store_ : to_remove_;
  HttpRequest request{.link = link_};
  try {
    which->write(request, event_of(document, source_, clock_.wall(), random_.next()));
  } catch (const RenderError& fault) {
    return reject_unsent(fault, 1, done);
  }
  return carry(
      std::move(request), [which](HttpReply reply) { return which->judge(std::move(reply)); }, std::move(done));
}

Sink::Cancel RestSink::test(std::shared_ptr<const Event> event, Done done) {
  const RecordKey key{test_collection_, std::string("outboxd-test-").append(event->id())};
  return send({Delivery{.document = Document{key}}}, std::move(done));
}

std::shared_ptr<RestSink> make_rest_sink(const SinkContext& context, Network& network) {
  return std::make_shared<HttpRestSink>(context, network);
}

}  // namespace outboxd
