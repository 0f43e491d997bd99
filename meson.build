project('weir', 'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu17', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'

add_project_arguments(
  '-D_GNU_SOURCE', '-DWEIR_VERSION="@0@"'.format(meson.project_version()), '-march=x86-64-v2',
  '-Wshadow', '-Wvla', '-Wmissing-prototypes', '-Wno-missing-field-initializers',
  cc.get_supported_arguments('-fvect-cost-model=dynamic'),
  language: 'c')
if sanitized
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
endif

includes = include_directories('.', 'include')

# Each module adds its files and the libraries that it calls.
sources = []
libraries = [dependency('threads'), dependency('glib-2.0'), cc.find_library('m')]
# libpg_query exports its own xxhash and protobuf-c, which must not win over the system's.
last_libraries = []

subdir('storage')
subdir('dataplane')
subdir('control')

# The sanitizers bring their own allocator.
if not sanitized
  libraries += declare_dependency(
    link_args: ['-Wl,--push-state,--no-as-needed', '-ljemalloc', '-Wl,--pop-state'],
    dependencies: dependency('jemalloc').partial_dependency(compile_args: true))
endif
if get_option('b_sanitize') == 'thread'
  subdir('tests/threads')
endif
libraries += last_libraries

core = declare_dependency(
  link_with: static_library('weir', sources, include_directories: includes,
    dependencies: libraries),
  include_directories: includes,
  dependencies: libraries)

subdir('tools')
weir = executable('weir', cli_main, dependencies: cli, install: true)
subdir('tools/packaging')
subdir('tests')
