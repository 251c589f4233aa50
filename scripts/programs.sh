#!/usr/bin/env bash
# Installs the programs that the tests drive, where this machine lacks them.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:$PWD/.tools/bin"

lacks() { ! command -v "$1" >/dev/null; }
fail() { echo "$1" >&2; exit 3; }

debian=()
lacks bwrap && debian+=(bubblewrap)
lacks chromium && debian+=(chromium fonts-noto-cjk)
lacks npm && debian+=(nodejs npm)
lacks zsh && debian+=(zsh)
lacks fish && debian+=(fish)
lacks rspec && debian+=(ruby ruby-minitest ruby-rspec rake)
lacks redis-server && debian+=(redis-server)
lacks ctest && debian+=(cmake)
lacks prove && debian+=(perl)
lacks cargo && debian+=(cargo)
lacks initdb && ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && debian+=(postgresql)
if ((${#debian[@]})); then
  lacks apt-get && fail "The tests need these programs; install them: ${debian[*]}"
  root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || root=(sudo "${root[@]}")
  "${root[@]}" apt-get update -qq
  "${root[@]}" apt-get install -y -qq --no-install-recommends "${debian[@]}" >/dev/null
fi

if lacks temporal || lacks actionlint || lacks go; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "The tests need temporal, actionlint and go. Put them on PATH, or install micromamba."
  "$conda" create -y -q -p "$PWD/.tools/conda" --override-channels -c conda-forge \
    temporalio-cli actionlint go-nocgo >/dev/null
  mkdir -p .tools/bin
  for program in temporal actionlint go; do ln -sf "../conda/bin/$program" .tools/bin/; done
fi
