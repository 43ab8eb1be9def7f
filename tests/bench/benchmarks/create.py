"""Creates through the API, against pgbench's single-row inserts into the same table."""

import json
import re
import statistics
import uuid
from pathlib import Path

from rig import process
from rig.bench import Bench
from rig.load import CONNECTIONS
from rig.servers import HttpServer, Postgres

INSERT = r"""
\set code random(1000000000000, 9999999999999)
\set host random(1000, 1999)
INSERT INTO links (code, owner, url)
VALUES (:code, 'bench', 'https://host' || :host || '.example/' || lpad(:code, 75, 'p'))
ON CONFLICT DO NOTHING;
"""


def inserts_per_second(postgres: Postgres, seconds: int) -> float:
    output = process.run(["pgbench", "--no-vacuum", "--protocol=prepared", "--client=8",
                          f"--time={seconds}", "--file=-", postgres.conninfo], INSERT)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def creates(service: HttpServer, key: str, seconds: int, mode: str) -> dict[str, float]:
    made_before = service.metric("edgelink_link_writes_total")
    output = process.run(["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s",
                          "-H", f"Authorization: Bearer {key}",
                          "-s", Path(__file__).with_suffix(".lua"), service.url,
                          "--", uuid.uuid4().hex, mode])
    summary: dict[str, float] = json.loads(output.splitlines()[-1])
    made = service.metric("edgelink_link_writes_total") - made_before
    if summary["errors"] or made < summary["requests"]:
        raise RuntimeError(f"creates failed:\n{output}{service.process.log.read_text()[-2000:]}")
    return {"rate": summary["requests"] / summary["seconds"], "p99_ms": summary["p99_ms"],
            "made": made}


def creates_with_cost(postgres: Postgres, service: HttpServer, key: str, seconds: int,
                      mode: str) -> dict[str, float]:
    postgres_before, service_before = postgres.cpu_seconds(), service.cpu_seconds()
    result = creates(service, key, seconds, mode)
    result["postgres_us"] = (postgres.cpu_seconds() - postgres_before) * 1e6 / result["made"]
    result["service_us"] = (service.cpu_seconds() - service_before) * 1e6 / result["made"]
    return result


def wait_for_followers(postgres: Postgres) -> None:
    process.wait_until("the records to reach Redis", lambda: postgres.sql(
        "SELECT bool_and(log_cursors.seq >= link_log_head.seq) FROM log_cursors, link_log_head"
    ) == "t")


def peak_megabytes(service: HttpServer) -> float:
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def run(bench: Bench) -> None:
    postgres = bench.postgres()
    service = bench.service(postgres, bench.redis(cpu=None))
    key = bench.cli(postgres, "keys", "add", "bench", "--rate", "unlimited")
    seconds = bench.size(3, 1)

    # Each side would take the other's cores and disk, so they alternate.
    inserts: list[float] = []
    rounds: dict[str, list[dict[str, float]]] = {"plain": [], "keyed": []}
    for _ in range(bench.size(3, 1)):
        inserts.append(inserts_per_second(postgres, seconds))
        for mode, results in rounds.items():
            results.append(creates_with_cost(postgres, service, key, seconds, mode))
            wait_for_followers(postgres)
        print("  round:", inserts[-1], *(results[-1] for results in rounds.values()), flush=True)

    baseline = statistics.median(inserts)
    bench.report.row("pgbench, prepared single-row inserts, 8 clients", f"{baseline:,.0f}/s")
    for mode, measure, target in (("plain", "Creates, 64 clients", 1.2),
                                  ("keyed", "The same, each with an `Idempotency-Key`", 0.9)):
        rate = statistics.median(result["rate"] for result in rounds[mode])
        p99_ms = statistics.median(result["p99_ms"] for result in rounds[mode])
        bench.report.row(measure,
                         f"{rate:,.0f}/s, {rate / baseline:.2f} times pgbench, p99 {p99_ms:.0f} ms",
                         f"at least {target} times", rate >= target * baseline)
    postgres_us, service_us = (statistics.median(result[cost] for result in rounds["plain"])
                               for cost in ("postgres_us", "service_us"))
    bench.report.row("CPU for a create without a key",
                     f"PostgreSQL {postgres_us:.0f} µs, the service {service_us:.0f} µs")
    memory = peak_megabytes(service)
    bench.report.row("The service's peak memory", f"{memory:.0f} MB", "under 100 MB", memory < 100)
