"""Where the kit's parts are, and how its workers find their modules."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KIT = ROOT / "build" / "kit"


def environment(*packages: Path) -> dict[str, str]:
    folders = [*(ROOT / each for each in ("python", "tools", "test")), *packages]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "PYTHONSAFEPATH": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        # The cache knows nothing of a forced tile, and would give the code of another.
        "PADDLE_MLIR_CACHE": "off",
        # There is a worker on each core.
        "OPENBLAS_NUM_THREADS": "1",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }
