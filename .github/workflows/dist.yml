name: Wheel and sdist
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read
jobs:
  dist:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-python@v6
        with: {python-version: "3.11"}
      - run: make dist
      - name: Run the demo with the built wheel
        run: |
          python -m venv "$RUNNER_TEMP/installed"
          "$RUNNER_TEMP/installed/bin/pip" install -q dist/*.whl
          BINAUDIT="$RUNNER_TEMP/installed/bin/binaudit" sh examples/demo/run.sh
      - uses: actions/upload-artifact@v4
        with: {name: dist, path: dist/, if-no-files-found: error}
