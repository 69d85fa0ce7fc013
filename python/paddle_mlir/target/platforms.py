"""The operating systems and architectures that a library can be built for."""

import platform
from dataclasses import dataclass

from paddle_mlir.core.errors import UnsupportedError
from paddle_mlir.target.features import host_architecture


@dataclass(frozen=True)
class Platform:
    architecture: str
    system: str
    """As `platform.system` spells it."""
    triple: str
    """LLVM's name for it."""
    library_suffix: str


PLATFORMS = (
    Platform("x86_64", "Linux", "x86_64-unknown-linux-gnu", ".so"),
    Platform("aarch64", "Linux", "aarch64-unknown-linux-gnu", ".so"),
    Platform("x86_64", "Windows", "x86_64-w64-windows-gnu", ".dll"),
    Platform("aarch64", "Darwin", "arm64-apple-macos14", ".dylib"),
)

_ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
_SYSTEMS = {
    "linux": "Linux",
    "windows": "Windows",
    "mingw": "Windows",
    "macos": "Darwin",
    "macosx": "Darwin",
    "darwin": "Darwin",
}
# The other words that a triple may hold. Not among them are musl and android, whose C differs.
_VENDORS_AND_ABIS = {"unknown", "pc", "w", "apple", "gnu", "msvc"}


def platform_named(triple: str) -> Platform:
    """The platform of "host", or of a triple in the spelling of LLVM, GCC, Rust or Zig."""
    if triple == "host":
        wanted = host_architecture(), {platform.system()}
    else:
        architecture, *others = triple.split("-")
        words = {word.rstrip("0123456789.") for word in others} - _VENDORS_AND_ABIS
        wanted = _ARCHITECTURES.get(architecture, ""), {_SYSTEMS.get(word, "") for word in words}
    for each in PLATFORMS:
        if (each.architecture, {each.system}) == wanted:
            return each
    raise UnsupportedError(
        f"the target {triple!r:.60} is not supported; use host, x86_64-linux-gnu, "
        "aarch64-linux-gnu, x86_64-windows-gnu or arm64-apple-macos"
    )
