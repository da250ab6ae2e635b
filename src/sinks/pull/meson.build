sources += files('kind.cpp')
