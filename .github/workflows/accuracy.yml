# Fails when a change costs accuracy, or a plugin breaches the contract. To use it in your own
# project, install semibench in place of `.`, and name your suite: bench check gate.yaml
name: accuracy
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
      - run: pip install .
      - run: bench check
      - if: ${{ !cancelled() && hashFiles('results/check/summary.md') != '' }}
        run: cat results/check/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: accuracy
          path: |
            results/check/summary.md
            results/check/junit.xml
