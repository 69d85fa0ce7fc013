"""The example's test runs as the project's own do."""

from pathlib import Path

config, lit_config = globals()["config"], globals()["lit_config"]  # lit provides them.
here = Path(__file__).parent

lit_config.load_config(config, here.parents[1] / "test" / "lit.cfg.py")
config.test_source_root = str(here)
