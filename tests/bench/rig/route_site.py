"""A service with `n` of everything that a route reads, for the linearity benchmark."""

import json
import time
import uuid
from typing import Any

from rig.bench import Bench

# The owner `ads` has the links l1 to ln. The history of l1 has n items.
DATA = """
INSERT INTO links (code, owner, url, tags)
SELECT 'l' || i, 'ads', 'https://example.com/' || i, ARRAY['t' || i, 'all']
FROM generate_series(1, {n}) AS i;
INSERT INTO click_totals (domain, code, owner, clicks)
SELECT domain, code, owner, length(url) FROM links;
INSERT INTO link_history (domain, code, action, actor)
SELECT '', 'l1', 'disable', 'bench' FROM generate_series(1, {n});
INSERT INTO links (code, owner, url)
SELECT 'o' || i, 'owner' || i, 'https://example.com/' FROM generate_series(1, {n}) AS i;
INSERT INTO api_keys (id, hash, owner)
SELECT 'k' || i, sha256(random()::text::bytea), 'owner' || i FROM generate_series(1, {n}) AS i;
ANALYZE
"""


def fresh() -> str:
    return uuid.uuid4().hex


def target(length: int = 60) -> str:
    return f"https://example.com/{fresh()}".ljust(length, "p")


class Site:
    def __init__(self, bench: Bench, n: int) -> None:
        self.n = n
        # Bulk changes go 1,000 links at a time, so they need more than that to show their paging.
        self.many = 10 * n
        self.postgres = bench.postgres()
        self.redis = bench.redis(cpu=None)
        self.postgres.sql(DATA.format(n=n))
        self.postgres.add_domains(n)
        self.hosts = [f"go{i}.example" for i in range(1, n + 1)]
        self.key = bench.cli(self.postgres, "keys", "add", "ads", "--rate", "unlimited")
        self.admin = bench.cli(self.postgres, "keys", "add", "ops", "--admin",
                               "--rate", "unlimited")
        self.service = bench.service(self.postgres, self.redis)

    def send(self, method: str, path: str, body: str | None, key: str = "",
             expected: str = "") -> str:
        """As `ads` unless a key is given. Raises unless it succeeds and says `expected`."""
        key = key or self.key
        path += f"&signature={key}" if "yourls" in path else ""
        response = self.service.request(method, path, body,
                                        {"Authorization": f"Bearer {key}", "X-Api-Key": key})
        if response.status >= 300 or expected not in response.body:
            raise RuntimeError(f"{method} {path[:80]}: {response.status} {response.body[:300]}")
        return response.body

    def as_admin(self, method: str, path: str, body: Any = None) -> Any:
        text = None if body is None else json.dumps(body)
        return json.loads(self.send(method, path, text, self.admin) or "null")

    def new_key(self, **rights: Any) -> dict[str, str]:
        return dict(self.as_admin("POST", "/api/keys", {"owner": fresh(), **rights}))

    def new_link(self, **fields: Any) -> str:
        """Its code. It belongs to the admin, so that the lists of `ads` stay as they are."""
        return str(self.as_admin("POST", "/api/links", {"url": target(), **fields})["code"])

    def long_link(self) -> str:
        return self.new_link(url=target(8 * self.n))

    def much_edited_link(self) -> str:
        code = self.new_link()
        self.postgres.sql(f"""
            INSERT INTO link_history (domain, code, event, actor, changes)
            SELECT '', '{code}', 'edit', 'bench', jsonb_build_object(
                'tags', jsonb_build_object('old', ARRAY['t' || i], 'new', ARRAY['t' || i + 1]))
            FROM generate_series(1, {self.n}) AS i""")
        return code

    def key_with_many_links(self) -> dict[str, str]:
        """A new owner's. Each link has the tag `old`."""
        key = self.new_key()
        self.postgres.sql(f"""
            INSERT INTO links (code, owner, key_id, url, tags)
            SELECT '{key["id"]}-' || i, '{key["owner"]}', '{key["id"]}', 'https://example.com/',
                   '{{old}}' FROM generate_series(1, {self.many}) AS i;
            ANALYZE links""")
        return key

    def new_domain(self) -> str:
        host = f"{fresh()}.example"
        self.as_admin("POST", "/api/domains", {"base_url": f"https://{host}"})
        return host

    def hear_edges(self) -> str:
        """Writes a heartbeat for each of n edges, and returns the name of one."""
        beat = json.dumps({"version": 1, "database_id": 0, "log_seq": 1, "log_lag_ms": 0,
                           "time_ms": int(time.time() * 1e3), "ready": True, "counters": {}})
        self.redis.command("HSET", "edgelink:edges",
                           *(word for i in range(self.n) for word in (f"edge{i}", beat)))
        return "edge0"

    def queue_purges(self) -> None:
        """For a CDN that no service purges, so that they stay."""
        self.postgres.sql(f"""
            INSERT INTO purge_cdns (consumer, name, kind, domains, aliases)
            VALUES ('cdn', 'cdn', 'varnish', '{{}}', false) ON CONFLICT DO NOTHING;
            INSERT INTO purge_queue (consumer, domain, code, seq, logged_at, due_at)
            SELECT 'cdn', '', 'q' || i, 1, now(), now()
            FROM generate_series(1, {self.many}) AS i ON CONFLICT DO NOTHING""")
