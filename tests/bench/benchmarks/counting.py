"""What counting clicks adds to the CPU of a cached redirect."""

from rig.bench import Bench
from rig.load import compare, under_wrk
from rig.scenes import Links, expecting
from rig.workload import USER_AGENT


def run(bench: Bench) -> None:
    links = Links(bench)
    counting, silent = links.warm_edge(), links.warm_edge("edgelink_clicks off;")
    paths = links.hot_paths()
    agents = [USER_AGENT.replace("126.0.0.0", f"126.0.{build}.0") for build in range(10_000)]
    # wrk builds every request before it starts, and is slow to build many more than these.
    requests = zip(paths.read_text().split(), agents * 2)
    paths.write_text("".join(f"{path}\t{agent}\n" for path, agent in requests))
    with expecting(bench, counting, "shm"), expecting(bench, silent, "shm"):
        result = compare(bench, under_wrk(bench, counting, paths), under_wrk(bench, silent, paths))
    if int(links.redis.command("XLEN", "edgelink:clicks")) == 0:
        raise RuntimeError("no clicks reached Redis")
    bench.report.row("Counting clicks, with 10,000 User-Agents / not counting", str(result),
                     "at most 1.05", result.ratio <= 1.05)
