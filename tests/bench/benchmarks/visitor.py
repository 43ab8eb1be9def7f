"""CPU per visitor who connects, asks once and leaves, with the shipped configurations."""

import json
from collections.abc import Mapping

from rig.bench import Bench
from rig.load import Side, compare, under_wrk, visit
from rig.process import CLIENT_CPU, run as run_program, wait_until
from rig.scenes import Links
from rig.shipped import ECDSA_KEY, RSA_KEY, ShippedEdge, shipped_edge
from rig.workload import USER_AGENT

EXPECTED_HANDSHAKE = "TLSv1.3, x25519"


def warm_edge(bench: Bench, links: Links, name: str, key: tuple[str, ...] = ECDSA_KEY,
              edits: Mapping[str, str] | None = None) -> ShippedEdge:
    # The client that fills the zone keeps its connections for longer than NGINX would let it.
    edge = shipped_edge(bench, links, name, key=key, edits={
        **(edits or {}), "server_tokens off;": "server_tokens off; keepalive_requests 100000000;"})
    wait_until("the edge", lambda: edge.get("/readyz").status == 200)
    visit(bench, edge, range(links.count))
    return edge


class Visitors(Side):
    """`mode` is one of bench_visitor's. `agreed` is what their last handshake settled on."""

    def __init__(self, bench: Bench, links: Links, edge: ShippedEdge, mode: str) -> None:
        self.agreed = ""

        def work() -> int:
            port = edge.port if mode == "plain" else edge.tls_port
            summary = json.loads(run_program(
                [bench.build / "bench_visitor", port, 1, links.count, USER_AGENT, mode],
                cpu=CLIENT_CPU))
            self.agreed = summary["agreed"]
            return int(summary["visits"])

        super().__init__(edge, work)


def run(bench: Bench) -> None:
    links = Links(bench, 10_000)
    links.postgres.sql("INSERT INTO domains VALUES ('', 's.example', 'https://s.example')")

    def visitors(name: str, mode: str, key: tuple[str, ...] = ECDSA_KEY,
                 edits: Mapping[str, str] | None = None) -> Visitors:
        return Visitors(bench, links, warm_edge(bench, links, name, key, edits), mode)

    plain = visitors("single-node.conf", "plain")
    kept_alive = under_wrk(bench, warm_edge(bench, links, "single-node.conf"), links.hot_paths())
    bench.report.row("A new connection / a kept-alive one, over plain TCP",
                     str(compare(bench, plain, kept_alive)))

    tls = visitors("tls-http2.conf", "http2")
    bench.report.row("TLS with HTTP/2 and an ECDSA certificate / plain TCP",
                     str(compare(bench, tls, plain)))
    bench.report.row("What that handshake agreed on", tls.agreed, EXPECTED_HANDSHAKE,
                     tls.agreed.lower() == EXPECTED_HANDSHAKE.lower())
    for measure, other in {
        "Without `deferred`, and with two tickets": visitors("tls-http2.conf", "http2", edits={
            " deferred backlog": " backlog", "ssl_conf_command NumTickets 1;": ""}),
        "A returning visitor, who has a ticket": visitors("tls-http2.conf", "resumed"),
        "An RSA-2048 certificate": visitors("tls-http2.conf", "http2", RSA_KEY),
        "A server that takes only P-384": visitors("tls-http2.conf", "http2", edits={
            "ssl_protocols": "ssl_ecdh_curve secp384r1; ssl_protocols"}),
    }.items():
        result = compare(bench, other, tls)
        bench.report.row(f"{measure} ({other.agreed}) / that handshake", str(result))
