"""tl-host, and python -m tlops."""

import argparse
import os
import signal
import sys

from .loading import shared_registry
from .paths import CMAKE_DIR, HOST
from .stubs import stubs_for


def run_host() -> None:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(HOST, [str(HOST), *sys.argv[1:]])


def main() -> None:
    parser = argparse.ArgumentParser("python -m tlops")
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument(
        "--cmake-dir", action="store_true", help="print what to give CMake as tl_DIR"
    )
    choice.add_argument(
        "--stubs",
        nargs="*",
        metavar="FOLDER",
        help="print type stubs for the standard ops, and for the plugins in these folders",
    )
    args = parser.parse_args()
    if args.cmake_dir:
        print(CMAKE_DIR)
        return
    try:
        print(stubs_for(shared_registry(*args.stubs)), end="")
    except OSError as error:
        sys.exit(f"tlops: {error}")
