"""How soon, and at what cost, the service writes new links' records to Redis."""

import json
import socket
import statistics
import time

from rig.bench import Bench
from rig.process import wait_until
from rig.workload import code_of


def run(bench: Bench) -> None:
    count = bench.size(200_000, 2000)
    postgres, redis = bench.postgres(), bench.redis(cpu=None)
    postgres.add_links(code_of(number) for number in range(count))
    service = bench.service(postgres, redis)
    key = bench.cli(postgres, "keys", "add", "admin", "--rate", "unlimited")
    connection = bench.enter_context(socket.create_connection(("127.0.0.1", redis.port)))

    def redis_integer(command: str) -> int:
        connection.sendall(f"{command}\r\n".encode())
        return int(connection.recv(64)[1:])

    postgres.sql("""SELECT log_link_changes(array_agg('create'::link_change_kind),
                                            array_agg(domain), array_agg(code)) FROM links""")
    servers = (service, postgres, redis)
    before = [server.cpu_seconds() for server in servers]
    started, waiting = time.monotonic(), count - redis_integer("DBSIZE")
    wait_until("the records", lambda: redis_integer("DBSIZE") > count)  # with the domains' list
    rate = waiting / (time.monotonic() - started)
    costs = [(server.cpu_seconds() - used) * 1e6 / max(waiting, 1)
             for server, used in zip(servers, before)]
    bench.report.row("records written, from a backlog", f"{rate:,.0f}/s")
    bench.report.row("CPU for each: service, PostgreSQL, Redis",
                     ", ".join(f"{cost:.1f}" for cost in costs) + " µs")

    delays = []
    for number in range(bench.size(60, 3)):
        time.sleep(number * 0.001)  # out of step with the service's polls
        reply = service.request("POST", "/api/links", '{"url": "https://example.com/"}', {
            "Authorization": f"Bearer {key}", "Content-Type": "application/json"})
        created = time.monotonic()
        while not redis_integer(f"EXISTS edgelink:link:/{json.loads(reply.body)['code']}"):
            if time.monotonic() > created + 10:
                raise RuntimeError("a record never reached Redis")
            time.sleep(0.001)
        delays.append((time.monotonic() - created) * 1000)
    bench.report.row("201 to record, median and longest",
                     f"{statistics.median(delays):.0f} ms, {max(delays):.0f} ms")
