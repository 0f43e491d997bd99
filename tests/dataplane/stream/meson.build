stream_pattern = files('pattern.c')
simulation = files('network.c', 'simulation.c')

unit_tests += {
  'frame': files('frame_test.c') + stream_pattern,
  'transport': files('transport_test.c') + stream_pattern + simulation,
  'simulator': files('simulator_test.c', '../group/model.c', '../group/table.c') + simulation,
}
