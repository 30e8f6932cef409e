# Include or copy this job, and set FA4PORT_SOURCE to anything that pip installs fa4port from.
fa4port-gate:
  image: python:3.12-bookworm
  parallel: 2
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    FA4PORT_SOURCE: ./tools/fa4port
    # GitLab caches only what lies in the project's folder.
    FA4PORT_CACHE_DIR: $CI_PROJECT_DIR/.fa4port-cache
  cache:
    key: fa4port
    paths: [.fa4port-cache/toolchain, .fa4port-cache/emulator]
    when: always
  script:
    - pip install --quiet "$FA4PORT_SOURCE"
    - >-
      fa4port gate --shard "${CI_NODE_INDEX:-1}/${CI_NODE_TOTAL:-1}"
      --junit fa4port-reports/junit.xml --html fa4port-reports/report.html
  artifacts:
    when: always
    paths: [fa4port-reports]
    reports:
      junit: fa4port-reports/junit.xml
