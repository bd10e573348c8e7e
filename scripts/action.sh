#!/usr/bin/env bash
# The GitHub Action's check step. Inputs arrive in the environment, so none is ever read as shell code.
set -uo pipefail
shopt -s globstar dotglob
binaudit=$1
arguments=()

# bash's ** never loops, because it does not go on below a link. Say what that leaves out.
warn_of_links() {
  local start=${1%%\*\**} inside directory
  inside=$(realpath -m -- "${start:-.}")/
  while IFS= read -r directory; do
    directory=${directory%/}
    if [ -L "$directory" ] && [[ "$(realpath -- "$directory")/" != "$inside"* ]]; then
      directory=${directory//%/%25}
      echo "::warning title=binaudit::** does not search below the link ${directory//$'\r'/%0D}; name it to have it checked"
    fi
  done < <(compgen -G "$start**/")
}

# add PREFIX LINES [glob]: one argument for each line, or for each path that the line matches.
add() {
  local line match
  while read -r line; do
    line=${line%$'\r'}
    if [ "${3:-}" = glob ] && [[ $line == *'**'* ]]; then
      warn_of_links "$line"
    fi
    if [ -z "$line" ]; then
      continue
    elif [ "${3:-}" = glob ] && compgen -G "$line" >/dev/null; then
      while IFS= read -r match; do arguments+=("$1$match"); done < <(compgen -G "$line" | sort)
    else
      arguments+=("$1$line")
    fi
  done <<<"$2"
}

add --policy= "$INPUT_POLICY"
add --var= "$INPUT_VARS"
add --with= "$INPUT_WITH" glob
add --against= "${INPUT_AGAINST:-}" glob
add --debug= "${INPUT_DEBUG:-}" glob
add --baseline= "$INPUT_BASELINE"
add --fail-on= "$INPUT_FAIL_ON"
arguments+=(--)
add "" "$INPUT_PATHS" glob

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
touch "$scratch/summary" "$scratch/annotations"
"$binaudit" check --report "sarif:$INPUT_SARIF_FILE" --report "markdown:$scratch/summary" \
  --report "github:$scratch/annotations" "${arguments[@]}"
status=$?

grep '^::' "$scratch/annotations"
cat "$scratch/summary" >>"$GITHUB_STEP_SUMMARY"
echo "exit-code=$status" >>"$GITHUB_OUTPUT"
if [ -s "$scratch/summary" ] && [ -f "$INPUT_SARIF_FILE" ]; then
  echo "sarif-file=${INPUT_SARIF_FILE//$'\n'/}" >>"$GITHUB_OUTPUT"
fi
exit "$status"
