- id: fa4port-check
  name: the HIP port is fresh and complete
  description: Runs `fa4port migrate --check`, which needs no toolchain. Give the sources in `args`.
  entry: fa4port migrate --check
  args: [kernels_src]
  language: python
  pass_filenames: false
  # A deleted source makes a port stale too, and pre-commit lists no deleted files.
  always_run: true
