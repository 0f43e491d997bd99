test('namespaces', find_program('namespaces'), env: {'WEIR': weir.full_path()}, depends: weir,
  suite: 'e2e', timeout: 300)
