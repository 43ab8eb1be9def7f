"""Runs the benchmarks and writes their figures into the docs.

Each is a file in tests/bench/benchmarks/ with a one-line docstring and a run(bench) function. Its
table replaces whatever stands between <!-- bench:NAME --> and <!-- /bench --> in a page under
docs/. The exit status is 1 if a benchmark failed or missed a target.
"""

import argparse
import importlib
import os
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from types import ModuleType

from rig.bench import Bench, Skipped
from rig.paths import ROOT


def discover() -> dict[str, ModuleType]:
    files = sorted((Path(__file__).parent / "benchmarks").glob("[a-z]*.py"))
    return {file.stem: importlib.import_module(f"benchmarks.{file.stem}") for file in files}


def parse_arguments(benchmarks: dict[str, ModuleType]) -> argparse.Namespace:
    listing = [f"  {name:12} {str(module.__doc__).splitlines()[0]}"
               for name, module in benchmarks.items()]
    parser = argparse.ArgumentParser(
        prog="scripts/bench", description=__doc__, epilog="\n".join(["benchmarks:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="which to run (default: all)")
    parser.add_argument("--quick", action="store_true",
                        help="tiny sizes, only to see that they work; implies --no-docs")
    parser.add_argument("--no-docs", action="store_true", help="print, and leave docs/ alone")
    parser.add_argument("--build", type=Path, metavar="DIR",
                        help="measure what is already built there, and build nothing")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in benchmarks:
            parser.error(f"there is no benchmark called {name}; try {', '.join(benchmarks)}")
    if not {0, 1} <= os.sched_getaffinity(0):
        parser.error("servers run on CPU 0 and their clients on CPU 1, so both are needed")
    return arguments


def build() -> Path:
    directory = ROOT / "build"
    subprocess.run([ROOT / "scripts/build", "--bench"], check=True)
    return directory


def main() -> int:
    benchmarks = discover()
    arguments = parse_arguments(benchmarks)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    directory = arguments.build.resolve() if arguments.build else build()
    failed = []
    for name in arguments.names or benchmarks:
        print(f"\n== {name}", flush=True)
        try:
            with Bench(name, directory, arguments.quick) as bench:
                benchmarks[name].run(bench)
        except Skipped as reason:
            print(f"Skipped: {reason}")
            continue
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        print(bench.report.markdown(), flush=True)
        if arguments.quick:
            continue
        if not arguments.no_docs:
            bench.report.write_docs()
        if bench.report.missed:
            failed.append(name)
    if failed:
        print(f"Failed or missed a target: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
