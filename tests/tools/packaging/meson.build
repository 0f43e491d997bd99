if not sanitized
  test('package', find_program('package'), args: meson.project_build_root(),
    depends: [weir, manual_page], suite: 'e2e', timeout: 300)
endif
