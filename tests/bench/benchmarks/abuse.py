"""What the link policy costs, without a blocklist and with one of a million entries."""

import re
import time
from pathlib import Path

from rig.bench import Bench
from rig.process import SERVER_CPU, wait_until
from rig.process import run as run_program


def write_list(path: Path, entries: int) -> None:
    """Nine domains to each URL. The file appears whole."""
    draft = path.with_suffix(".new")
    draft.write_text("".join(f"0.0.0.0 host{i}.example\n" if i % 10 else
                             f"http://files{i}.example/{i}.exe\n" for i in range(entries)))
    draft.rename(path)


def run(bench: Bench) -> None:
    entries = bench.size(1_000_000, 1000)
    postgres = bench.postgres()
    bench.cli(postgres, "block", "host", "blocked.example")
    blocklist = bench.directory / "blocklist.txt"
    write_list(blocklist, entries)
    with_list = f"abuse.blocklists = ['{blocklist}']"

    for name, settings in [("no blocklist", ""), (f"{entries:,} entries", with_list)]:
        (bench.directory / "settings.toml").write_text(settings)
        target, code = map(int, run_program(
            [bench.build / "bench_link_policy", bench.directory / "settings.toml",
             bench.size(500_000, 1000)],
            cpu=SERVER_CPU, environment=bench.environment(postgres)).split())
        bench.report.row(f"Checking a 104-byte target and its code, {name}", f"{target + code} ns",
                         "under 1,000 ns", target + code < 1000)

    service = bench.service(postgres, settings=with_list)
    for extra in range(1, 4):
        write_list(blocklist, entries + extra)
        written = time.monotonic()
        wait_until("a reload",
                   lambda: service.metric("edgelink_blocklist_entries") == entries + extra)
    bench.report.row("From replacing that list to its use", f"{time.monotonic() - written:.1f} s")
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
    bench.report.row("The service's peak memory over three reloads", f"{peak:.0f} MB",
                     "under 100 MB", peak < 100)
