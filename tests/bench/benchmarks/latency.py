"""Latency at a steady 12,000 requests a second with 90% hits, from an open-loop client."""

import statistics

from rig import peers
from rig.bench import Bench
from rig.load import Latency, visit
from rig.scenes import Links, expecting
from rig.workload import zipf


def medians(rounds: list[Latency]) -> Latency:
    return Latency(**{name: statistics.median(vars(each)[name] for each in rounds)
                      for name in vars(rounds[0])})


def run(bench: Bench) -> None:
    rate, seconds = bench.size((12_000, 3), (1000, 1))
    links = Links(bench)
    links.warm_edge().process.stop()
    edge, constant = bench.edge(links.postgres, links.redis), peers.constant(bench)
    # Every tenth request is for a link that only Redis has yet.
    hot = links.count // 2
    cold = iter(range(hot, links.count))
    visit(bench, edge, range(hot))

    ours, theirs = [], []
    with expecting(bench, edge, "shm", 0.89), expecting(bench, edge, "redis", 0.09):
        for seed in range(bench.size(5, 1)):
            numbers = [next(cold) if i % 10 == 0 else number
                       for i, number in enumerate(zipf(hot, rate * seconds, seed=seed))]
            ours.append(visit(bench, edge, numbers, rate=rate))
            theirs.append(visit(bench, constant, numbers, rate=rate, constant=True))

    our, their = medians(ours), medians(theirs)
    met = our.p99_ms < 2 or our.p99_ms <= 1.5 * their.p99_ms
    bench.report.table(["Server", "Median", "p99", "p99.9"], [
        [name, f"{result.p50_ms:.2f} ms", bench.report.judged(f"{result.p99_ms:.2f} ms", passed),
         f"{result.p999_ms:.2f} ms"]
        for name, result, passed in (("edgelink", our, met), ("`return 302`", their, True))])
