"""An edge 160 ms from the centre: first visits, and a restart while it is cut off."""

import asyncio
import contextlib
import os
import signal
import threading
import time
from dataclasses import replace

from rig.bench import Bench
from rig.load import visit
from rig.process import free_port, wait_until
from rig.scenes import Links
from rig.servers import Nginx

ROUND_TRIP_SECONDS = 0.16
VISITS_PER_SECOND = 200


async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()
    with contextlib.suppress(OSError):
        while data := await reader.read(1 << 20):
            loop.call_later(ROUND_TRIP_SECONDS / 2, writer.write, data)
    loop.call_later(ROUND_TRIP_SECONDS / 2, writer.close)


def distant_port(server_port: int) -> int:
    """A loopback port that leads to the server with the delay, until this process ends."""
    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", server_port)
            await asyncio.gather(pass_on(reader, to_server), pass_on(from_server, writer))

    loop, port = asyncio.new_event_loop(), free_port()
    loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", port))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return port


def run(bench: Bench) -> None:
    links = Links(bench)
    postgres = replace(links.postgres, port=distant_port(links.postgres.port))
    redis = replace(links.redis, port=distant_port(links.redis.port))
    directives = f"edgelink_preload on; edgelink_state_path {bench.new_directory('state')};"
    sample = range(0, links.count, links.count // bench.size(1000, 100))

    def first_visits_p99_ms(edge: Nginx) -> float:
        # Each visit in flight needs a connection of its own.
        return visit(bench, edge, sample, rate=VISITS_PER_SECOND, connections=256).p99_ms

    plain = bench.edge(postgres, redis)
    wait_until("the zone", lambda: plain.metric("edgelink_zone_ready"))
    bench.report.row("p99 of a link's first visit 160 ms from the centre, without preload",
                     f"{first_visits_p99_ms(plain):.0f} ms")
    plain.process.stop()

    started = time.monotonic()
    edge = bench.edge(postgres, redis, http=directives)
    wait_until("every link", lambda: edge.metric("edgelink_zone_complete"), seconds=300)
    bench.report.row(f"Preloading {links.count:,} links there",
                     f"{time.monotonic() - started:.1f} s")
    p99_ms = first_visits_p99_ms(edge)
    bench.report.row("p99 of a first visit after that", f"{p99_ms:.2f} ms", "under 2 ms",
                     p99_ms < 2)

    os.killpg(edge.process.pid, signal.SIGKILL)
    for server in (edge, links.postgres, links.redis):
        server.process.stop()
    edge = bench.edge(postgres, redis, http=directives)
    visit(bench, edge, range(links.count))  # raises at any wrong answer
    share = edge.metric("edgelink_answers_total", 'status="302"') / links.count
    bench.report.row("Links that redirect after `kill -9` and a restart with the centre off",
                     f"{share:.1%}", "100%", share == 1)
