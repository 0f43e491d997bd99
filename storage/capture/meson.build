sources += files('capture.c', 'dissect.c', 'exporters.c', 'exports.c',
  'netflow.c', 'reassembly.c', 'template.c')
libraries += dependency('libpcap')
