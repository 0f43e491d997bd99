rpc_code = custom_target(
  input: 'rpc.proto',
  output: ['rpc.pb-c.c', 'rpc.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
    '@INPUT@'])

sources += [files('channel.c', 'convert.c', 'preamble.c'), rpc_code[0]]
libraries += [dependency('libprotobuf-c'), dependency('openssl'),
  declare_dependency(sources: rpc_code[1])]
