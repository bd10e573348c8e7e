name: binaudit
description: Check native build output against a policy; annotate, write the job summary, and leave SARIF for upload.
inputs:
  policy:
    description: Policy files or built-ins, one a line. By default, the repository's binaudit.yaml, or else the built-in default.
    default: ""
  paths:
    description: Files, directories, archives or globs, one a line. By default, the policy's targets.
    default: ""
  vars:
    description: NAME=VALUE settings, one a line.
    default: ""
  with:
    description: Companions that supply libraries and are not judged, one a line.
    default: ""
  against:
    description: The last release, for the check 'compatible'. Files, directories, archives, snapshots or globs, one a line.
    default: ""
  debug:
    description: Debug files, or directories or packages of them, one a line. They serve both releases.
    default: ""
  baseline:
    description: A baseline file.
    default: ""
  fail-on:
    description: The lowest severity that fails.
    default: error
  sarif-file:
    description: Where to write the SARIF report.
    default: binaudit.sarif
  python:
    description: A Python of 3.11 or later that the job already has. By default, the action fetches one for itself.
    default: ""
outputs:
  sarif-file:
    description: The SARIF report. Empty if none was written, as after a bad policy.
    value: ${{ steps.check.outputs.sarif-file }}
  exit-code:
    description: 0 passed, 1 failed, 2 bad usage or policy, 3 incomplete.
    value: ${{ steps.check.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install binaudit
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
        FETCHED_PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action_install.sh" "$RUNNER_TEMP/binaudit"
    - id: check
      name: Check
      shell: bash
      env:
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_VARS: ${{ inputs.vars }}
        INPUT_WITH: ${{ inputs.with }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_DEBUG: ${{ inputs.debug }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh" "$RUNNER_TEMP/binaudit/run"
