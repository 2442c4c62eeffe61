# SPDX-License-Identifier: MIT
test_deps = [export_dep]
if with_daemon
  test_deps += request_dep
endif
support_sources = files(
  'support/device_json.c',
  'support/marked.c',
  'support/plain_decoder.c',
  'support/sketch.c',
)
# A fuzzer would spend most of its time on watching the plain decoder's bits.
support_args = get_option('fuzzers') ? ['-fno-sanitize=fuzzer-no-link'] : []
test_deps += declare_dependency(
  link_with: static_library('support', support_sources, c_args: support_args, dependencies: test_deps),
)
cmocka = dependency('cmocka')
libelf = dependency('libelf')

foreach source : [
  'unit/test_annotate.c',
  'unit/test_chip.c',
  'unit/test_jobs.c',
  'unit/test_number.c',
  'unit/test_period.c',
  'unit/test_recover_code.c',
  'unit/test_scan.c',
  'unit/test_spm.c',
  'unit/test_sqtt.c',
  'unit/test_util.c',
]
  executable(fs.stem(source), source, dependencies: [test_deps, cmocka, libelf])
endforeach
# The instructions wrap around, and SIMDe spells them with signed numbers.
executable('test_scan_emulated', 'unit/test_scan.c', 'support/emulated_avx512.c',
  c_args: ['-Wno-psabi', '-fwrapv'],
  dependencies: [test_deps, cmocka],
)

foreach source : [
  'bench/frame_only.c',
  'bench/make_large.c',
  'bench/write_capture.c',
  'tools/decode_ring.c',
  'tools/dump_instructions.c',
  'tools/dump_jobs.c',
  'tools/dump_streams.c',
  'tools/dump_sysprof.c',
  'tools/rewrite_capture.c',
]
  executable(fs.stem(source), source, dependencies: test_deps)
endforeach
executable('make_game', 'bench/make_game.c', 'bench/game_plan.c', 'bench/game_stream.c',
  dependencies: test_deps)

if get_option('fuzzers')
  foreach source : [
    'fuzz/fuzz_annotate.c',
    'fuzz/fuzz_code_object.c',
    'fuzz/fuzz_container.c',
    'fuzz/fuzz_isa.c',
    'fuzz/fuzz_jobs.c',
    'fuzz/fuzz_markers.c',
    'fuzz/fuzz_model.c',
    'fuzz/fuzz_names.c',
    'fuzz/fuzz_options.c',
    'fuzz/fuzz_result.c',
    'fuzz/fuzz_ring.c',
    'fuzz/fuzz_source.c',
    'fuzz/fuzz_tokens.c',
  ]
    executable(fs.stem(source), source, dependencies: test_deps, link_args: '-fsanitize=fuzzer')
  endforeach
endif

if with_daemon
  subdir('sim')
  subdir('daemon')
  subdir('radv')
  subdir('lib')
endif
