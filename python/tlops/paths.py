from pathlib import Path

# The package's folder is also an installed tree of tl.
PREFIX = Path(__file__).parent
CMAKE_DIR = PREFIX / "lib/cmake/tl"
HOST = PREFIX / "bin/tl-host"
STANDARD_PLUGINS = PREFIX / "lib/tl/plugins"
