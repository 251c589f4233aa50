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
  waive:
    description: The ids of findings or questions to let through, as the job summary gives them.
    default: ""
  tester-model:
    description: A model that writes independent tests of the task, as PROVIDER:NAME.
    default: ""
  tester-agent:
    description: An agent that writes them, such as claude or codex.
    default: ""
  tester-cmd:
    description: A shell command that writes them.
    default: ""
  referee-model:
    description: A model that settles disputed findings and changed tests.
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
        library="${PYTHON%/bin/*}/lib" own="$RUNNER_TEMP/arena"
        export LD_LIBRARY_PATH="$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        # -I, so that no file of the pull request is imported in place of venv or pip.
        "$PYTHON" -I -m venv --copies "$own"
        install() { "$own/bin/python" -I -m pip install --quiet --disable-pip-version-check "$@"; }
        install --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        # This build finds libpython only where GitHub's own runners keep it. The sandbox starts
        # it with no variables, so elsewhere the path is written into Arena's copy of the program.
        if [[ "$RUNNER_OS" == Linux && "$library" != /opt/hostedtoolcache/* ]]; then
          install patchelf==0.17.2.4
          "$own/bin/patchelf" --set-rpath "$library" "$own"/bin/python*
        fi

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
        INPUT_WAIVE: ${{ inputs.waive }}
        INPUT_TESTER_MODEL: ${{ inputs.tester-model }}
        INPUT_TESTER_AGENT: ${{ inputs.tester-agent }}
        INPUT_TESTER_CMD: ${{ inputs.tester-cmd }}
        INPUT_REFEREE_MODEL: ${{ inputs.referee-model }}
      run: |
        # One stream, so that progress stays between the lines that stop and resume commands.
        "$RUNNER_TEMP/arena/bin/arena" action --base="$INPUT_BASE" --checks="$INPUT_CHECK" \
          --task="$INPUT_TASK" --args="$INPUT_ARGS" --waive="$INPUT_WAIVE" \
          --tester-model="$INPUT_TESTER_MODEL" --tester-agent="$INPUT_TESTER_AGENT" \
          --tester-cmd="$INPUT_TESTER_CMD" --referee-model="$INPUT_REFEREE_MODEL" 2>&1
