# SPDX-License-Identifier: MIT
vulkan = dependency('vulkan', required: false)
glslang = find_program('glslangValidator', required: false)
if vulkan.found() and glslang.found()
  spirv = []
  foreach shader : ['scale.comp', 'gather.comp', 'triangle.vert', 'triangle.frag']
    spirv += custom_target(
      input: shader,
      output: shader + '.h',
      command: [glslang, '--quiet', '-V', '-g', '--vn', shader.underscorify(), '-o', '@OUTPUT@', '@INPUT@'],
    )
  endforeach
  executable('vulkan-app', 'vulkan_app.c', spirv, dependencies: vulkan)
endif
