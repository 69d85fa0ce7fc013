# Sourced by the scripts that need the project installed. `enter_environment EXTRAS` goes to the
# root of the checkout, creates .venv there if need be, and installs the project with those extras.

base_python() {
  command -v python3.11 || command -v python3
}

enter_environment() {
  cd "$(dirname "${BASH_SOURCE[0]}")/.."
  if [ ! -x .venv/bin/pip ]; then
    "$(base_python)" -m venv .venv
  fi
  export PATH="$PWD/.venv/bin:$PATH"
  # Caching bytecode on first use is quicker than compiling every module that is installed.
  unset PYTHONDONTWRITEBYTECODE
  local extra extras is_current=true
  IFS=, read -ra extras <<< "${1:-base}"
  for extra in "${extras[@]}"; do
    cmp -s pyproject.toml ".venv/installed-$extra" || is_current=false
  done
  if ! "$is_current"; then
    echo "Installing paddle-mlir${1:+[$1]} into .venv" >&2
    python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".${1:+[$1]}"
    for extra in "${extras[@]}"; do
      cp pyproject.toml ".venv/installed-$extra"
    done
  fi
}
