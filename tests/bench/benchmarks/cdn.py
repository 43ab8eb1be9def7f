"""The share of a mixed load that the shipped VCL answers, and whether the clicks add up."""

import http.client
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from rig import peers
from rig.bench import Bench
from rig.paths import ROOT
from rig.process import Process, wait_until
from rig.scenes import Links
from rig.servers import HttpServer
from rig.workload import code_of, target_of, zipf

LINKS_OF_EACH_KIND = 200
CLIENTS = 4
CAMPAIGNS = [f"?utm_source={source}&utm_medium=social" for source in ("mail", "chat", "feed")]
RULES = [{"when": {"os": [system]}, "url": target_of(system)} for system in ("ios", "android")]
# Each agent, and the system whose rule it meets.
AGENTS = [(f"Mozilla/5.0 ({platform}) AppleWebKit/537.36 Chrome/{version}.0.0.0 Safari/537.36",
           rule)
          for version in range(130, 136)
          for platform, rule in (("iPhone; CPU iPhone OS 18_0 like Mac OS X", "ios"),
                                 ("Linux; Android 15; Pixel 9", "android"),
                                 ("Windows NT 10.0; Win64; x64", ""),
                                 ("Macintosh; Intel Mac OS X 10_15_7", ""))]
SHARES = {"No query": 30, "A campaign's query": 15, "A click id of its own": 25,
          "A forwarding link": 20, "A link with rules": 10}


@dataclass
class Visit:
    kind: str
    path: str
    agent: str
    location: str


def mixed_load(count: int) -> list[Visit]:
    """The first links are plain, the next forward the query, and the last have rules."""
    chance = random.Random(1)
    visits = []
    for serial, number in enumerate(zipf(LINKS_OF_EACH_KIND, count)):
        kind = chance.choices(list(SHARES), list(SHARES.values()))[0]
        agent, rule = chance.choice(AGENTS)
        campaign, click_id = chance.choice(CAMPAIGNS), f"?fbclid={serial}"
        group, query = {"No query": (0, ""), "A campaign's query": (0, campaign),
                        "A click id of its own": (0, click_id), "A forwarding link": (1, campaign),
                        "A link with rules": (2, click_id)}[kind]
        code = code_of(group * LINKS_OF_EACH_KIND + number)
        location = target_of(rule if group == 2 and rule else code) + (query if group == 1 else "")
        visits.append(Visit(kind, f"/{code}{query}", agent, location))
    return visits


def hits_among(varnish: HttpServer, visits: list[Visit]) -> list[Visit]:
    connection = http.client.HTTPConnection("127.0.0.1", varnish.port, timeout=60)
    hits = []
    for visit in visits:
        connection.request("GET", visit.path, None,
                           {"Host": "s.example", "User-Agent": visit.agent})
        answer = connection.getresponse()
        answer.read()
        if answer.headers["Location"] != visit.location:
            raise RuntimeError(f"{visit} led to {answer.headers['Location']}")
        # A hit names two transactions: its own, and the one that fetched the object.
        if " " in answer.headers["X-Varnish"]:
            hits.append(visit)
    return hits


def send_logs(bench: Bench, varnish: HttpServer, service: HttpServer, key: str) -> None:
    spool = bench.new_directory("spool")
    (bench.directory / "logs-key").write_text(key)
    sender = Process(["sh", ROOT / "config/systemd/edgelink-varnish-logs", "-n",
                      varnish.directory / "work"], spool / "log",
                     environment={"EDGELINK_URL": service.url, "EDGELINK_SPOOL": str(spool),
                                  "EDGELINK_KEY_FILE": str(bench.directory / "logs-key")})
    bench.callback(sender.stop)
    reply = spool / "reply"
    reply.touch()
    wait_until("a logged request", lambda: varnish.get("/").status == 404
               and re.search('"requests":[1-9]', reply.read_text()) is not None)


def run(bench: Bench) -> None:
    links = Links(bench, 0)
    postgres = links.postgres
    codes = [code_of(number) for number in range(3 * LINKS_OF_EACH_KIND)]
    postgres.add_links(codes)
    for group, change in ((1, "forward_query = true"), (2, f"rules = '{json.dumps(RULES)}'")):
        listed = ",".join(codes[group * LINKS_OF_EACH_KIND:][:LINKS_OF_EACH_KIND])
        postgres.sql(f"UPDATE links SET {change} WHERE code = ANY ('{{{listed}}}')")
    service = bench.service(postgres, links.redis)
    edge = bench.edge(postgres, links.redis, location="edgelink_cdn varnish;")
    vcl = (ROOT / "config/cdn/varnish.vcl").read_text()
    varnish = peers.varnish(bench, edge, vcl.replace(":8080", f":{edge.port}")
                            .replace(":8090", f":{edge.port}"))
    send_logs(bench, varnish, service, bench.cli(postgres, "keys", "add", "cdn", "--scope", "logs"))

    visits = mixed_load(bench.size(100_000, 5000))
    with ThreadPoolExecutor(CLIENTS) as pool:
        parts = pool.map(lambda n: hits_among(varnish, visits[n::CLIENTS]), range(CLIENTS))
        hits = [hit for part in parts for hit in part]
    sent_at = time.monotonic()

    def counted() -> int:
        return int(postgres.sql("SELECT coalesce(sum(clicks), 0) FROM click_totals"))

    wait_until("the clicks", lambda: counted() >= len(visits))
    seconds = time.monotonic() - sent_at
    for kind in SHARES:
        share = sum(hit.kind == kind for hit in hits) / sum(each.kind == kind for each in visits)
        bench.report.row(f"{kind}, {SHARES[kind]}% of requests: hits", f"{share:.1%}")
    share = len(hits) / len(visits)
    bench.report.row("All requests: hits", f"{share:.1%}", "at least 90%", share >= 0.9)
    clicks = counted()
    bench.report.row("Clicks counted, by edges and from the log",
                     f"{clicks:,} within {seconds:.1f} s",
                     f"{len(visits):,} within 10 s", clicks == len(visits) and seconds <= 10)
