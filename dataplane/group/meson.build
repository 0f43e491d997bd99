sources += files(
  'bins.c', 'block.c', 'block_reader.c', 'cuts.c', 'decoder.c', 'encoder.c', 'field.c',
  'field_bytes.c', 'filing.c', 'fold.c', 'fold_count.c', 'fold_extreme.c', 'fold_sum.c',
  'head_set.c', 'key_slots.c', 'layout.c', 'order.c', 'outlet.c', 'packer.c',
  'partition.c', 'range.c', 'relay.c', 'repeat_filter.c', 'repeats.c', 'run.c', 'sample.c', 'scatter.c', 'send.c',
  'shelf.c', 'shelf_reader.c', 'sieve.c', 'sort.c', 'tuple_table.c')
