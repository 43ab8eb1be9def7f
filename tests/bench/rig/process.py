"""Child processes, and what they cost."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rig.paths import find_program

SERVER_CPU = 0
CLIENT_CPU = 1

Command = Sequence[str | int | float | Path]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(what: str, condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)


def command_line(command: Command, cpu: int | None = None, unprivileged: bool = False) -> list[str]:
    """The command, pinned if there is a `cpu`, and set to end if this program dies."""
    words = ["setpriv", "--pdeathsig", "TERM"]
    if unprivileged and os.geteuid() == 0:
        words += ["--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    if cpu is not None:
        words += ["taskset", "--cpu-list", str(cpu)]
    return [*words, find_program(str(command[0])), *map(str, command[1:])]


def environment_with(variables: Mapping[str, str] | None) -> dict[str, str]:
    """Leaves out what could point a benchmark at somebody's real servers."""
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("EDGELINK_", "PG", "REDIS"))}
    return {**inherited, **(variables or {})}


def run(command: Command, stdin: str = "", *, cpu: int | None = None, unprivileged: bool = False,
        environment: Mapping[str, str] | None = None) -> str:
    """Returns standard output. Raises, with standard error, unless the status is 0."""
    done = subprocess.run(command_line(command, cpu, unprivileged), input=stdin, text=True, cwd="/",
                          capture_output=True, env=environment_with(environment))
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} ended with status {done.returncode}: {done.stderr}")
    return done.stdout


class Process:
    """A background process, with its output in the file `log`."""

    def __init__(self, command: Command, log: Path, *, cpu: int | None = None,
                 unprivileged: bool = False, environment: Mapping[str, str] | None = None,
                 stop_signal: int = signal.SIGTERM) -> None:
        self.log = log
        self._stop_signal = stop_signal
        with log.open("a") as output:
            self._child = subprocess.Popen(
                command_line(command, cpu, unprivileged), stdin=subprocess.DEVNULL, stdout=output,
                stderr=output, cwd=log.parent, env=environment_with(environment),
                start_new_session=True)
        self.pid = self._child.pid

    def check_running(self) -> None:
        if self._child.poll() is not None:
            raise RuntimeError(f"{self._child.args!r} has ended: {self.log.read_text()[-2000:]}")

    def wait_for_port(self, port: int) -> None:
        def listening() -> bool:
            self.check_running()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(f"port {port}", listening)

    def family(self) -> list[int]:
        """Its own id, then those of its descendants."""
        found = [self.pid]
        for pid in found:
            found += [int(child) for text in _read_tasks(pid, "children") for child in text.split()]
        return found

    def cpu_seconds(self) -> float:
        """Of its threads and living descendants, and of the children that it has buried."""
        stats = (text for pid in self.family() for text in _read_tasks(pid, "schedstat"))
        living = sum(int(text.split()[0]) for text in stats) / 1e9
        ticks = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        return living + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    def send(self, signal_number: int) -> None:
        self._child.send_signal(signal_number)

    def stop(self) -> None:
        if self._child.poll() is not None:
            return
        self.send(self._stop_signal)
        try:
            self._child.wait(15)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()


def _read_tasks(pid: int, name: str) -> list[str]:
    texts = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                texts.append(Path(f"/proc/{pid}/task/{task}/{name}").read_text())
    return texts
