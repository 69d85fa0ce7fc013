"""Load the Python files that define a user's passes."""

import importlib.util
import sys
import traceback
from pathlib import Path

from paddle_mlir import Error
from paddle_mlir.passes import PASSES


def load_plugin(name: str) -> None:
    """Defining a subclass of Pass registers it."""
    path, known = Path(name), dict(PASSES)
    spec = importlib.util.spec_from_file_location(f"pd_opt_plugin_{path.stem}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise Error(f"{name}: there is no such Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
    except SyntaxError as error:
        raise Error(f"{name}:{error.lineno}:{error.offset}: {error.msg}") from None
    except Exception as error:
        frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == spec.origin]
        position = f":{frames[-1].lineno}:{(frames[-1].colno or 0) + 1}" if frames else ""
        raise Error(f"{name}{position}: {type(error).__name__}: {error}") from None
    if known == PASSES:
        raise Error(f"{name}: it defines no subclass of paddle_mlir.Pass that has a name")
