#!/usr/bin/env bash
# The GitHub Action's install step. It leaves the command DIRECTORY/run, and changes nothing else in the job.
set -euo pipefail
directory=$1
python=${INPUT_PYTHON:-$FETCHED_PYTHON}

# setup-python's Python finds its libpython by an absolute path, which a container mounts elsewhere.
libraries=${LD_LIBRARY_PATH:-}
if [ -z "$INPUT_PYTHON" ]; then
  libraries=${python%/bin/*}/lib${libraries:+:$libraries}
fi
# The job's settings are for the job's own Python.
launch=(env -u PYTHONHOME "LD_LIBRARY_PATH=$libraries")

if ! "${launch[@]}" "$python" -I -m venv "$directory"; then
  echo "::error title=binaudit::Python does not work here. Set the input 'python' to one of 3.11 or later that the job has"
  exit 2
fi
"${launch[@]}" "$directory/bin/python" -I -m pip install -q "$GITHUB_ACTION_PATH"

printf '#!/usr/bin/env bash\nexec %s"$@"\n' "$(printf '%q ' "${launch[@]}" "$directory/bin/binaudit")" >"$directory/run"
chmod +x "$directory/run"
