"""A suddenly viral link, and a scan of cold links, with and without admission."""

from rig.bench import Bench
from rig.process import run as run_program


def run(bench: Bench) -> None:
    (viral_off, hot_off), (viral_on, hot_on) = (
        run_program([bench.build / "bench_admission", admission]).split()
        for admission in ("off", "on"))
    bench.report.table(["Measure", "`admission=off`", "`admission=on`"], [
        ["Of 100 new links, hits at their third request", viral_off,
         bench.report.judged(viral_on, viral_on == "100")],
        ["Of the 1,000 hottest links, still held after the scan", hot_off,
         bench.report.judged(hot_on, hot_on == "1000")]])
