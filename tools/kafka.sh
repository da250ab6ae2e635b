# shellcheck shell=bash
# Installs the Apache Kafka that the tests run against. Sourced by ./dev, after tools/install.sh.

has_java_for_kafka() {
  local version
  version=$(java --version 2>/dev/null | sed -n '1s/^[^ ]* \([0-9]*\).*/\1/p') || true
  ((${version:-0} >= 17))
}

# Puts the jars that tests/kafka/pom.xml names into .deps/kafka.
need_kafka() {
  local folder=$PWD/.deps/kafka pom=tests/kafka/pom.xml
  need_debian kcat openssl
  has_java_for_kafka || need_debian default-jre-headless
  if ! has_java_for_kafka; then
    echo "Kafka needs Java 17 or later, and the java on PATH is older." >&2
    return 1
  fi
  # Debian 12's cannot log in to Kafka 4 with SCRAM, so that test loads the version that the released binary has.
  pkg-config --atleast-version=2.6.1 rdkafka || need_conda librdkafka librdkafka=2.8.0
  cmp -s "$pom" "$folder/.wanted" && return 0
  command -v mvn >/dev/null || need_debian maven ca-certificates
  echo "Installing from Maven Central, into .deps: Apache Kafka"
  rm -rf "$folder"
  mvn --batch-mode --quiet --strict-checksums --file "$pom" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$folder/libs"
  cp "$pom" "$folder/.wanted"
}
