"""Hit rates of the cache alone, against the published LRU and S3-FIFO algorithms."""

from rig.bench import Bench
from rig.process import run as run_program

LINKS = 1_000_000
# What textbook simulations of LRU and S3-FIFO give on this workload, by exponent and entries.
REFERENCE = {
    (0.8, 1000): (10.0, 19.5), (0.8, 10_000): (23.2, 34.0), (0.8, 100_000): (48.8, 55.9),
    (1.0, 1000): (40.3, 50.5), (1.0, 10_000): (58.5, 66.3), (1.0, 100_000): (78.0, 80.9),
    (1.2, 1000): (76.0, 81.1), (1.2, 10_000): (87.5, 90.2), (1.2, 100_000): (94.9, 94.9),
}


def run(bench: Bench) -> None:
    requests = bench.size(2_000_000, 20_000)
    rows = []
    for (exponent, entries), (lru, s3_fifo) in REFERENCE.items():
        off, on = (float(run_program([bench.build / "bench_hit_rate", LINKS, requests, exponent,
                                      entries, admission])) for admission in ("off", "on"))
        rows.append([str(exponent), f"{entries:,}",
                     bench.report.judged(f"{off:.1f}", abs(off - lru) <= 1), str(lru),
                     bench.report.judged(f"{on:.1f}", on >= s3_fifo - 1), str(s3_fifo)])
    bench.report.table(["Exponent", "Entries", "`admission=off`", "LRU", "`admission=on`",
                        "S3-FIFO"], rows)
