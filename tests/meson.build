unit_sources = files(
  'support/faulty_disk.cpp',
  'support/main.cpp',
  'support/replica_rig.cpp',
  'support/rig.cpp',
  'support/scripted_sink.cpp',
  'unit/collections/expiry_test.cpp',
  'unit/delivery/dead_letters_test.cpp',
  'unit/delivery/deliveries_test.cpp',
  'unit/delivery/isolation_test.cpp',
  'unit/delivery/outages_test.cpp',
  'unit/delivery/restart_test.cpp',
  'unit/delivery/rules_test.cpp',
  'unit/delivery/saturation_test.cpp',
  'unit/erasure/erasure_test.cpp',
  'unit/erasure/order_test.cpp',
  'unit/http/http_test.cpp',
  'unit/json/json_test.cpp',
  'unit/model/changes_test.cpp',
  'unit/model/fields_test.cpp',
  'unit/repair/damage_test.cpp',
  'unit/replica/boxes_test.cpp',
  'unit/replica/damage_test.cpp',
  'unit/replica/objects_test.cpp',
  'unit/replica/replica_test.cpp',
  'unit/schedule/later_test.cpp',
  'unit/simulation/damage_simulation_test.cpp',
  'unit/simulation/simulation_test.cpp',
  'unit/sinks/mail/mail_test.cpp',
  'unit/sinks/mail/smtp_test.cpp',
  'unit/sinks/search/file_test.cpp',
  'unit/sinks/search/search_test.cpp',
  'unit/sinks/templates/templates_test.cpp',
  'unit/sqlite/page_wipe_test.cpp',
)

executable(
  'unit-tests',
  unit_sources,
  dependencies: [product, dependency('catch2')],
  override_options: ['optimization=0'],
  build_by_default: false,
)

executable('kafka-cluster', 'support/kafka_cluster.cpp', dependencies: dependency('rdkafka'), build_by_default: false)

subdir('fuzz')
