"""Set-ups that several benchmarks share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rig.bench import Bench
from rig.load import visit, write_paths
from rig.servers import Nginx, Postgres, Redis
from rig.workload import code_of, zipf

# Edges read only two indexes. Without the others, filling takes a minute, not a quarter of an hour.
# The new links are older, so the visited ones are loaded first.
GROW = """
DO $$
DECLARE index regclass;
BEGIN
    ALTER TABLE links DROP CONSTRAINT links_pkey, DISABLE TRIGGER USER;
    FOR index IN SELECT indexrelid FROM pg_index WHERE indrelid = 'links'::regclass LOOP
        EXECUTE 'DROP INDEX ' || index;
    END LOOP;
END $$;
INSERT INTO links (code, url, created_at)
SELECT '-' || translate(left(encode(int8send(n * 2654435761 % 68719476736 << 28), 'base64'), 6),
                        '+/', '-_'),
       rpad('https://example.com/', 100, 'x'), '2020-01-01'::timestamptz + n * interval '1s'
FROM generate_series(1::bigint, {count}) n;
ALTER TABLE links ADD PRIMARY KEY (domain, code);
CREATE INDEX links_by_age ON links (created_at, code, domain)"""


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

    def grow_to(self, count: int) -> None:
        """Adds links that nobody visits. Only an edge can use the table afterwards."""
        self.postgres.sql(GROW.format(count=count - self.count))
        self.postgres.sql("VACUUM ANALYZE links")
        self.postgres.sql("CHECKPOINT")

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
