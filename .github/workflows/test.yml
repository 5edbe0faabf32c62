name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: python:3.11-bookworm # Debian has the Chromium, LibreOffice and PostgreSQL that the script installs
      options: --privileged # bubblewrap needs user namespaces
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2 # for llama-server
        with:
          init-shell: none
      - run: .ci/run
