"""What counting clicks adds to the CPU of a cached redirect."""

from rig.bench import Bench
from rig.load import compare, under_wrk
from rig.scenes import Links, expecting


def run(bench: Bench) -> None:
    links = Links(bench)
    counting, silent = links.warm_edge(), links.warm_edge("edgelink_clicks off;")
    paths = links.hot_paths()
    with expecting(bench, counting, "shm"), expecting(bench, silent, "shm"):
        result = compare(bench, under_wrk(bench, counting, paths), under_wrk(bench, silent, paths))
    if int(links.redis.command("XLEN", "edgelink:clicks")) == 0:
        raise RuntimeError("no clicks reached Redis")
    bench.report.row("Counting clicks / not counting", str(result), "at most 1.05",
                     result.ratio <= 1.05)
