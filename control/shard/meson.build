shard_code = custom_target(
  input: 'shard.proto',
  output: ['shard.pb-c.c', 'shard.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
    '@INPUT@'])

sources += [shard_code[0], files(
  'access.c', 'connection.c', 'conversion.c', 'copy_rows.c', 'declare.c', 'declare_server.c',
  'declare_table.c', 'definition.c', 'deparse.c', 'dump.c', 'fetch.c', 'import.c', 'options.c',
  'partition.c', 'portable.c', 'pushdown.c', 'read.c', 'regroup.c', 'source.c', 'split.c',
  'text_uses.c')]
libraries += declare_dependency(sources: shard_code[1])
