# SPDX-License-Identifier: MIT
sysprof = dependency('sysprof-capture-4', include_type: 'system', required: get_option('sysprof'))
with_sysprof = sysprof.found()

if with_sysprof
  export_deps += sysprof
  export_sources += files('sysprof.c')
endif
