project(
  'stagerec',
  'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

subdir('src/stagerec/_kernels')

build_only = []
headers = [
  'gram.pxd', 'keys.pxd', 'lanes.pxd', 'level_sums.pxd', 'linear.pxd', 'sparse_row.pxd',
  'special.pxd', 'vector.h', 'vector.pxd',
]
foreach name : ['meson.build'] + headers
  build_only += f'_kernels/@name@'
endforeach
foreach kernel : scalar_kernels + vector_kernels
  build_only += f'_kernels/@kernel@.pyx'
endforeach
install_subdir('src/stagerec', install_dir: py.get_install_dir(), exclude_files: build_only)
