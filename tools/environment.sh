# Sourced by the scripts that need the project installed. `enter_environment EXTRAS` goes to the
# root of the checkout, creates .venv there if need be, and installs the project with those extras.

enter_environment() {
  cd "$(dirname "${BASH_SOURCE[0]}")/.."
  if [ ! -x .venv/bin/pip ]; then
    "$(command -v python3.11 || command -v python3)" -m venv .venv
  fi
  export PATH="$PWD/.venv/bin:$PATH"
  # Caching bytecode on first use is quicker than compiling every module that is installed.
  unset PYTHONDONTWRITEBYTECODE
  local installed=".venv/installed-${1:-base}"
  if ! cmp -s pyproject.toml "$installed"; then
    echo "Installing paddle-mlir${1:+[$1]} into .venv" >&2
    python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".${1:+[$1]}"
    cp pyproject.toml "$installed"
  fi
}
