"""Files to import, and what a command costs."""

import contextlib
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rig.process import Command, command_line, environment_with
from rig.workload import code_of, target_of

# What a database of millions of links would be given, with no background work to disturb a run.
SETTINGS = ("shared_buffers=2GB", "max_wal_size=16GB", "checkpoint_timeout=1h", "autovacuum=off")


@dataclass
class Cost:
    seconds: float
    megabytes: float  # at the peak so far
    bytes_read: int


def write_rows(path: Path, count: int) -> Path:
    with path.open("w") as file:
        file.write("code,url\n")
        file.writelines(f"{code},{target_of(code)}\n" for code in map(code_of, range(count)))
    return path


def watch(command: Command, environment: Mapping[str, str] | None = None, *, cpu: int | None = None,
          meanwhile: Callable[[], None] = lambda: None) -> list[Cost]:
    """Runs the command, and returns its cost so far at short intervals, to its end."""
    started = time.monotonic()
    costs = [Cost(0, 0, 0)]
    pattern = re.compile(rf"(?s)^Name:\t{Path(str(command[0])).name}.*VmHWM:\s*(\d+).*rchar: (\d+)")
    with subprocess.Popen(command_line(command, cpu), stdout=subprocess.DEVNULL,
                          env=environment_with(environment)) as child:
        while child.poll() is None:
            # Not ru_maxrss, which would count this program's own memory from before the exec.
            with contextlib.suppress(OSError):
                text = "".join(Path(f"/proc/{child.pid}/{name}").read_text()
                               for name in ("status", "io"))
                if found := pattern.search(text):
                    costs.append(Cost(time.monotonic() - started, int(found[1]) * 1024 / 1e6,
                                      int(found[2])))
            meanwhile()
            time.sleep(0.05)
    if child.returncode != 0:
        raise RuntimeError(f"{command[:2]} ended with status {child.returncode}")
    costs[-1].seconds = time.monotonic() - started
    return costs
