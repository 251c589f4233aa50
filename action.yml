name: Arena verify
description: Judge a pull request by evidence, against its merge base.
branding:
  icon: check-circle
  color: green

inputs:
  check:
    description: Commands that must pass, one a line. By default, those that the base sets or has.
    default: ""
  base:
    description: The branch, tag or commit that the change leaves. By default, the event's target.
    default: ""
  task:
    description: What the change is meant to do.
    default: ""
  args:
    description: More flags of `arena verify`, quoted as for a shell.
    default: ""
  extras:
    description: Optional parts of Arena to install, with commas between, such as `browser`.
    default: ""
  working-directory:
    description: Where the checks run.
    default: .

outputs:
  status:
    description: approved, rejected or error.
    value: ${{ steps.verify.outputs.status }}
  reason:
    description: Why, in one word, such as checks_failed or tampering.
    value: ${{ steps.verify.outputs.reason }}
  proof:
    description: fixed, held or none.
    value: ${{ steps.verify.outputs.proof }}
  receipt:
    description: The path of the signed verdict.
    value: ${{ steps.verify.outputs.receipt }}

runs:
  using: composite
  steps:
    # Arena gets a Python of its own. The project's stays first on PATH, for the checks.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install Arena
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # -I, so that no file of the pull request is imported in place of venv or pip.
        "$PYTHON" -I -m venv "$RUNNER_TEMP/arena"
        "$RUNNER_TEMP/arena/bin/python" -I -m pip install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    # Only on a machine that is thrown away. The owner of any other decides this for it.
    - id: sandbox
      name: Allow the sandbox
      if: runner.os == 'Linux' && runner.environment == 'github-hosted' && job.container.id == ''
      shell: bash
      run: |
        if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
          sudo sysctl --quiet --write kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - id: verify
      name: Verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CHECK: ${{ inputs.check }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_ARGS: ${{ inputs.args }}
      run: |
        # One stream, so that progress stays between the lines that stop and resume commands.
        "$RUNNER_TEMP/arena/bin/arena" action --base="$INPUT_BASE" --checks="$INPUT_CHECK" \
          --task="$INPUT_TASK" --args="$INPUT_ARGS" 2>&1
