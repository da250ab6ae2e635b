# ./dev fuzz builds these with clang, in a folder where all else is compiled for libFuzzer too.
foreach target : ['calendar', 'csv', 'filter', 'following', 'listing', 'mirroring', 'replica', 'request', 'template']
  executable(
    target,
    [target + '.cpp', 'input.cpp'],
    dependencies: product,
    include_directories: '..',
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
