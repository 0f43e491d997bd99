sources += files(
  'driver.c', 'host.c', 'intake.c', 'link.c', 'nic_host.c', 'poller.c', 'udp.c', 'uplink.c')

# DPDK's compiler flags stay with the files that call it, and of its fifty libraries only those
# that are called get loaded.
dpdk = dependency('libdpdk')
libraries += declare_dependency(
  link_with: static_library('ports', files('memif.c', 'nic.c', 'port.c'),
    include_directories: includes, dependencies: [dpdk.as_system(), dependency('glib-2.0')],
    c_args: ['-march=x86-64-v2', '-DALLOW_EXPERIMENTAL_API']),
  dependencies: dpdk.partial_dependency(link_args: true))
