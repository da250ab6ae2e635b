// Runs librdkafka's mock cluster of three brokers on loopback, for the tests that inject faults. It prints the
// brokers' addresses, then obeys one command a line and answers each with "ok":
//   topic NAME PARTITIONS      down BROKER      up BROKER      delay BROKER MILLISECONDS
//   topic-error NAME CODE      produce-error CODE
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <cstdint>
#include <iostream>
#include <string>

namespace {

constexpr int brokers = 3;
constexpr std::int16_t produce_request = 0;

template <typename Value>
Value next() {
  Value value{};
  std::cin >> value;
  return value;
}

rd_kafka_resp_err_t next_error() { return static_cast<rd_kafka_resp_err_t>(next<int>()); }

bool obey(rd_kafka_mock_cluster_t* cluster, const std::string& command) {
  if (command == "down") return rd_kafka_mock_broker_set_down(cluster, next<int>()) == 0;
  if (command == "up") return rd_kafka_mock_broker_set_up(cluster, next<int>()) == 0;
  if (command == "delay") {
    const int broker = next<int>();
    return rd_kafka_mock_broker_set_rtt(cluster, broker, next<int>()) == 0;
  }
  if (command == "produce-error") {
    const auto error = next_error();
    rd_kafka_mock_push_request_errors_array(cluster, produce_request, 1, &error);
    return true;
  }
  const auto topic = next<std::string>();
  if (command == "topic-error") {
    rd_kafka_mock_topic_set_error(cluster, topic.c_str(), next_error());
    return true;
  }
  const int partitions = next<int>();
  if (command != "topic" || rd_kafka_mock_topic_create(cluster, topic.c_str(), partitions, brokers) != 0) return false;
  // Leaders are random otherwise, and a test must know that every broker has something to lose.
  for (int partition = 0; partition < partitions; ++partition) {
    rd_kafka_mock_partition_set_leader(cluster, topic.c_str(), partition, partition % brokers + 1);
  }
  return true;
}

}  // namespace

int main() {
  rd_kafka_t* handle = rd_kafka_new(RD_KAFKA_PRODUCER, nullptr, nullptr, 0);
  rd_kafka_mock_cluster_t* cluster = rd_kafka_mock_cluster_new(handle, brokers);
  std::cout << rd_kafka_mock_cluster_bootstraps(cluster) << std::endl;
  for (std::string command; std::cin >> command;) std::cout << (obey(cluster, command) ? "ok" : "failed") << std::endl;
  rd_kafka_mock_cluster_destroy(cluster);
  rd_kafka_destroy(handle);
}
