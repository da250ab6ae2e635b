unit_sources = files(
  'support/faulty_disk.cpp',
  'support/main.cpp',
  'support/replica_rig.cpp',
  'support/rig.cpp',
  'support/scripted_sink.cpp',
  'unit/changes_test.cpp',
  'unit/damage_simulation_test.cpp',
  'unit/damage_test.cpp',
  'unit/deliveries_test.cpp',
  'unit/erasure_test.cpp',
  'unit/expiry_test.cpp',
  'unit/fields_test.cpp',
  'unit/http_test.cpp',
  'unit/index_file_test.cpp',
  'unit/index_test.cpp',
  'unit/isolation_test.cpp',
  'unit/json_test.cpp',
  'unit/later_test.cpp',
  'unit/mail_test.cpp',
  'unit/objects_test.cpp',
  'unit/outages_test.cpp',
  'unit/page_wipe_test.cpp',
  'unit/recovery_test.cpp',
  'unit/replica_boxes_test.cpp',
  'unit/replica_damage_test.cpp',
  'unit/replica_test.cpp',
  'unit/rules_test.cpp',
  'unit/saturation_test.cpp',
  'unit/simulation_test.cpp',
  'unit/smtp_test.cpp',
  'unit/templates_test.cpp',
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
