name: tests
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  BENCH_OFFLINE: "1"
jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, .ci/lowest]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install uv
      # torch's CUDA build would fill the runner's disk.
      - if: ${{ matrix.script == '.ci/run' }}
        run: python3 -m venv .venv && .venv/bin/pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
      - run: ${{ matrix.script }}

  # Workers, reuse, reports and the contract. The full tests use POSIX signals and a Ray cluster.
  other-systems:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -e ".[dev]"
      - run: bench run smoke --methods m2,improved_gan --jobs 2
      - run: bench report --output report.html
      - run: bench contract m2
      - run: pytest tests/methods tests/benchmark/storage/test_store.py tests/benchmark/planning/test_devices.py
