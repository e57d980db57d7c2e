project(
  'stagerec',
  'c', 'cython',
  meson_version: '>=1.4',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

install_subdir('src/stagerec', install_dir: py.get_install_dir())
subdir('src/stagerec/_kernels')
