# SPDX-License-Identifier: MIT
# LLVM is not linked but loaded when needed: mapping it takes longer than most commands do.
llvm_config = find_program(
  'llvm-config-22', 'llvm-config-21', 'llvm-config-20', 'llvm-config-19', 'llvm-config',
  version: '>=19', required: get_option('llvm'),
)
llvm_library = ''
if llvm_config.found()
  llvm_version = llvm_config.version().split('.')
  llvm_libdir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
  llvm_library = llvm_libdir / 'libLLVM.so.@0@.@1@'.format(llvm_version[0], llvm_version[1])
  # On Debian that is a link, which only the development package has.
  llvm_library = run_command('realpath', '--canonicalize-missing', llvm_library, check: true).stdout().strip()
endif

disasm_deps = [
  trace_dep, dependency('dl'), dependency('libdw'), dependency('libelf'), cc.find_library('iberty'),
]
disasm_dep = declare_dependency(
  link_with: static_library('disasm', 'demangle.c', 'disasm.c', 'lines.c', 'llvm.c', 'source.c', 'source_file.c',
    c_args: '-DLLVM_LIBRARY="@0@"'.format(llvm_library),
    dependencies: disasm_deps,
  ),
  dependencies: disasm_deps,
)
