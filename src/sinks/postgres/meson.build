sources += files('client.cpp', 'connection.cpp', 'database.cpp', 'errors.cpp', 'kind.cpp', 'loss_detector.cpp',
                 'settings.cpp', 'sink.cpp', 'statement.cpp', 'table.cpp', )

    libraries += meson.get_compiler('cpp').find_library('pq', has_headers
                                                        : 'postgresql/libpq-fe.h')
