"""Set-ups that several benchmarks share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rig.bench import Bench
from rig.load import visit, write_paths
from rig.servers import Nginx, Postgres, Redis
from rig.workload import code_of, zipf


class Links:
    """The first `count` synthetic links, in PostgreSQL, beside an empty Redis."""

    def __init__(self, bench: Bench, count: int = 100_000, postgres_cpu: int | None = None) -> None:
        self.count = bench.size(count, count // 50)
        self.postgres: Postgres = bench.postgres(cpu=postgres_cpu)
        self.redis: Redis = bench.redis()
        self.postgres.add_links(map(code_of, range(self.count)))
        self._bench = bench

    def warm_edge(self, location: str = "", http: str = "") -> Nginx:
        """An edge that has answered rightly for every link, and so has filled Redis too."""
        edge = self._bench.edge(self.postgres, self.redis, location=location, http=http)
        visit(self._bench, edge, range(self.count))
        return edge

    def hot_paths(self) -> Path:
        return write_paths(self._bench, zipf(self.count, 3 * self.count))


def answers_from(edge: Nginx, source: str = "") -> float:
    """How many answers it has given from this source, or from all."""
    return edge.metric("edgelink_answers_total", f'source="{source}"' if source else "")


@contextlib.contextmanager
def expecting(bench: Bench, edge: Nginx, source: str, share: float = 0.99) -> Iterator[None]:
    """Raises unless this share of the edge's answers meanwhile came from `source`."""
    before, all_before = answers_from(edge, source), answers_from(edge)
    yield
    actual = (answers_from(edge, source) - before) / (answers_from(edge) - all_before)
    if actual < share and not bench.quick:
        raise RuntimeError(f"only {actual:.1%} of the answers came from {source}")
