"""Where things are."""

import glob
import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PEERS = ROOT / "tests/bench/peers"


def find_program(name: str) -> str:
    """Also looks where Debian keeps servers, which is not on an ordinary user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise FileNotFoundError(f"{name} is not installed")
    return found
