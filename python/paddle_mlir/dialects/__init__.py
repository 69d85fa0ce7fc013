"""The checked-in definitions of the dialects, and a module for each.

MLIR's bindings import the module named after a dialect whenever they meet one of its ops or types.
If that import fails they retry every time, which makes walking the IR 75 times slower.
"""

from pathlib import Path

_PACKAGED = Path(__file__).with_name("definitions")

# A wheel carries a copy of the checkout's top-level `dialects` folder.
DEFINITIONS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "dialects"
