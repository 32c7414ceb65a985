#!/usr/bin/env python3
"""Fails if a file of core/ includes one that docs/architecture.md puts out of its reach."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. Each may include itself and those before it.
LAYERS = [
    "base",
    "tensor",
    "loading",
    "program",
    "engine",
    "fusion",
    "dispatch",
    "autodiff",
    "api",
]
# These public headers declare the registry, and so belong to the top layer.
TOP_HEADERS = {f"tl/{name}.hpp" for name in ("files", "graph", "onnx", "random", "registry", "tl")}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def layer_of(included: str, file: Path, core: Path) -> str | None:
    """The folder of core/src that has the included file, however its path is spelled."""
    source = core / "src"
    for folder in (file.parent, source):
        target = (folder / included).resolve()
        if target.is_file() and target.is_relative_to(source):
            return target.relative_to(source).parts[0]
    return None


def problems(core: Path) -> Iterator[str]:
    for file in sorted(core.rglob("*.[ch]pp")):
        parts = file.relative_to(core).parts
        own = parts[1] if parts[0] == "src" else None
        if own is not None and own not in LAYERS:
            yield f"{file}: it is in no layer"
            continue
        for included in INCLUDE.findall(file.read_text(encoding="utf-8")):
            layer = layer_of(included, file, core)
            if own is None:
                if layer is not None:
                    yield f"{file}: it includes {included}, but may use only the public API"
                continue
            layer = "api" if included in TOP_HEADERS else layer
            if layer in LAYERS and LAYERS.index(layer) > LAYERS.index(own):
                yield f"{file}: {own} includes {included}, which is in the higher layer {layer}"


if __name__ == "__main__":
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "core"
    sys.exit("\n".join(problems(root.resolve())) or None)
