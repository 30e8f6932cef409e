# Gates this repository's own port. To gate yours, copy this file and point `uses` at fa4port:
# a submodule's path, or OWNER/REPOSITORY@COMMIT.
name: Port gate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      - uses: ./
        with:
          port: kernels_out
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: fa4port-reports-${{ matrix.shard }}
          path: fa4port-reports
