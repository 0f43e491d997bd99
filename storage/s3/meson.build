sources += files(
  'client.c',
  'fetcher.c',
  'http.c',
  'keys.c',
  'listing.c',
  'objects.c',
  'page_cache.c',
  'settings.c',
  'store.c',
  'upload.c',
  'xml.c',
)
# libcurl is loaded on first use.
libraries += [
  dependency('libcrypto'),
  dependency('libxxhash'),
  dependency('libcurl', version: '>=7.88').partial_dependency(compile_args: true),
]
