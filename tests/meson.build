unit_sources = files(
  'support/main.cpp',
  'unit/index_test.cpp',
  'unit/json_test.cpp',
  'unit/mail_test.cpp',
  'unit/rules_test.cpp',
)

executable(
  'unit-tests',
  unit_sources,
  dependencies: [product, dependency('catch2')],
  override_options: ['optimization=0'],
  build_by_default: false,
)

executable('kafka-cluster', 'support/kafka_cluster.cpp', dependencies: dependency('rdkafka'), build_by_default: false)
