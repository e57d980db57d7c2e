# Built once per instruction set; __init__.py picks one at import.
vector_kernels = [
  'bins',
  'corating',
  'cut_points',
  'descent',
  'latent',
  'links',
  'listed',
  'listwise',
  'nonnegative',
  'ordinal',
  'planes',
  'process',
  'products',
  'scoring',
  'select',
  'solve',
  'triangular',
]
# Built once.
scalar_kernels = [
  'cpu',
  'ranking',
]

cc = meson.get_compiler('c')
c_args = cc.get_supported_arguments(
  '-ffp-contract=fast', '-fno-math-errno', '-fno-trapping-math', '-fopenmp-simd', '-Wno-psabi',
)
instruction_sets = {'baseline': []}
# On Windows GCC does not align the stack for AVX (its bug 54412). cpu.pyx has the same condition.
windows = host_machine.system() in ['windows', 'cygwin']
if host_machine.cpu_family() == 'x86_64' and cc.get_argument_syntax() == 'gcc' and not windows
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mfma', '-mprefer-vector-width=512'],
  }
endif

# Bounds checks stay on, so that no index from a model file can reach past an array. Hot loops
# take one checked pointer per row. Where a run of n cells may overshoot, its last one is checked:
# `&x[start + n - 1] - (n - 1)`.
cython_args = [
  '-Xlanguage_level=3', '-Xwraparound=False', '-Xcdivision=True', '-Xinitializedcheck=False',
  '-Xautotestdict=False', '--shared=stagerec._kernels._cython',
]

# Cython's memoryview support, compiled once instead of into every module.
shared = custom_target(
  output: '_cython.c',
  command: [meson.get_compiler('cython').cmd_array(), '--generate-shared=@OUTPUT@'],
)
py.extension_module(
  '_cython', shared, limited_api: '3.11', install: true, subdir: 'stagerec/_kernels',
)

builds = {}
foreach kernel : scalar_kernels
  builds += {kernel: [kernel, []]}
endforeach
foreach kernel : vector_kernels
  foreach name, flags : instruction_sets
    builds += {f'@kernel@_@name@': [kernel, flags]}
  endforeach
endforeach
foreach module, build : builds
  py.extension_module(
    module,
    build[0] + '.pyx',
    c_args: c_args + build[1],
    cython_args: cython_args + [
      '--module-name', f'stagerec._kernels.@module@', '-I', meson.project_source_root() / 'src',
    ],
    dependencies: cc.find_library('m', required: false),
    limited_api: '3.11',
    install: true,
    subdir: 'stagerec/_kernels',
  )
endforeach
