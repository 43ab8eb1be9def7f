"""A request for every route, whose input grows with a site's `n`. The labels are for n = 100."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rig.route_site import Site, fresh, target


@dataclass
class Call:
    path: str
    body: Any = None
    key: str = ""
    expected: str = ""  # a part of the answer, which shows that the work was done


@dataclass
class Case:
    route: str
    usual_input: str
    call: Callable[[Site], Call]  # it may prepare the site first, which is not timed
    wait_ms: int = 0  # a pause of the route's own, which would hide how the rest grows


# A change of domains waits until every instance of the service has heard of it.
DOMAIN_WAIT_MS = 500

SHLINK_LINK = "/rest/short-urls/{code}"

# /openapi.json describes only our own API. These are the other routes that do not just answer 501.
OTHER_ROUTES = {
    *(f"GET /rest/{name}" for name in ("health", "domains", "visits", "tags", "tags/stats",
                                       "short-urls", "short-urls/shorten")),
    *(f"{method} {SHLINK_LINK}" for method in ("GET", "PATCH", "PUT", "DELETE")),
    *(f"{method} {SHLINK_LINK}/redirect-rules" for method in ("GET", "POST")),
    "POST /rest/short-urls", "PUT /rest/tags", "DELETE /rest/tags",
    "GET /yourls-api.php", "POST /yourls-api.php"}


def fixed(route: str, path: str = "") -> Case:
    """A route that takes no input. Only what the site holds grows."""
    return Case(route, "None", lambda _: Call(path or route.split()[1]))


def tags(site: Site) -> list[str]:
    return [fresh() for _ in range(3 * site.n // 100)]


def batch(links: list[dict[str, Any]]) -> Call:
    return Call("/api/links/batch", {"links": links})


def aliases_of_one_target(site: Site) -> Call:
    url = target()
    return batch([{"url": url, "alias": fresh(), "reuse": True} for _ in range(site.n)])


def hours(site: Site) -> str:
    start = time.gmtime(time.time() - site.n * 3600)
    return "interval=hour&from=" + time.strftime("%Y-%m-%dT%H:00:00Z", start)


def restore(site: Site) -> Call:
    code = site.long_link()
    site.as_admin("DELETE", f"/api/links/{code}")
    return Call(f"/api/links/{code}/restore", key=site.admin)


def transfer(site: Site) -> Call:
    return Call("/api/transfers", {"from": site.key_with_many_links()["owner"], "to": fresh()},
                site.admin, f'"links":{site.many},')


def among_edges(path: str, expected: str = "") -> Callable[[Site], Call]:
    return lambda site: Call(path.format(name=site.hear_edges()), None, site.admin, expected)


def purges(site: Site) -> Call:
    site.queue_purges()
    return Call("/api/purges", None, site.admin, f'"waiting":{site.many},')


def shlink_rules(site: Site) -> Call:
    rules = [{"longUrl": target(), "conditions": [{"type": "language", "matchValue": "de"}]}
             for _ in range(site.n // 100)]
    return Call("/rest/v3/short-urls/l3/redirect-rules", {"redirectRules": rules})


def yourls(action: str, usual_input: str, query: Callable[[Site], str],
           method: str = "GET") -> Case:
    return Case(f"{method} /yourls-api.php", f"`{action}`: {usual_input}",
                lambda s: Call(f"/yourls-api.php?action={action}&{query(s)}",
                               key=s.admin if action in ("expand", "url-stats") else ""))


# Reads come first, since the writes add to what they would read.
READS = [
    Case("GET /api/links", "100 links", lambda s: Call(f"/api/links?limit={s.n}")),
    Case("GET /api/links", "A search for 100 bytes, in 100 links",
         lambda s: Call(f"/api/links?q={'z' * s.n}")),
    Case("GET /api/links/{code}", "800 bytes of target",
         lambda s: Call(f"/api/links/{s.long_link()}", key=s.admin)),
    Case("GET /api/links/{code}/history", "100 items", lambda _: Call("/api/links/l1/history")),
    Case("GET /api/links/{code}/stats", "100 hours",
         lambda s: Call(f"/api/links/l1/stats?{hours(s)}")),
    Case("GET /api/stats", "A tag of 100 links", lambda _: Call("/api/stats?tag=all")),
    Case("GET /api/stats/top", "100 links", lambda s: Call(f"/api/stats/top?limit={s.n}")),
    Case("GET /api/tags", "100 tags", lambda s: Call(f"/api/tags?limit={s.n}")),
    Case("GET /api/owners", "100 owners", lambda s: Call(f"/api/owners?limit={s.n}", key=s.admin)),
    Case("GET /api/keys", "100 keys", lambda s: Call(f"/api/keys?limit={s.n}", key=s.admin)),
    Case("GET /api/me", "A key for 100 domains",
         lambda s: Call("/api/me", key=s.new_key(domains=s.hosts)["key"])),
    Case("GET /api/domains", "100 domains, and a key for them all",
         lambda s: Call("/api/domains", None, s.new_key(domains=s.hosts)["key"], s.hosts[-1])),
    Case("GET /rest/domains", "The same",
         lambda s: Call("/rest/v3/domains", None, s.new_key(domains=s.hosts)["key"], s.hosts[-1])),
    Case("GET /rest/short-urls", "100 links",
         lambda s: Call(f"/rest/v3/short-urls?itemsPerPage={s.n}")),
    Case("GET /rest/short-urls", "A filter of 4 tags, each to be normalised",
         lambda s: Call("/rest/v3/short-urls?"
                        + "&".join(f"tags[]=T{i}" for i in range(s.n // 25)))),
    Case(f"GET {SHLINK_LINK}", "800 bytes of target",
         lambda s: Call(f"/rest/v3/short-urls/{s.long_link()}", key=s.admin)),
    Case("GET /rest/tags", "100 tags", lambda _: Call("/rest/v3/tags")),
    Case("GET /rest/tags/stats", "100 tags", lambda _: Call("/rest/v3/tags/stats")),
    Case("GET /rest/visits", "100 links", lambda _: Call("/rest/v3/visits")),
    yourls("stats", "100 links", lambda s: f"limit={s.n}"),
    yourls("db-stats", "100 links", lambda _: ""),
    yourls("expand", "800 bytes of target", lambda s: f"shorturl={s.long_link()}"),
    yourls("url-stats", "800 bytes of target", lambda s: f"shorturl={s.long_link()}"),
    yourls("version", "none", lambda _: ""),
    *(fixed(f"GET {path}") for path in ("/", "/healthz", "/readyz", "/metrics", "/openapi.json",
                                        "/rest/health")),
    fixed("GET /console/{file}", "/console/app.js"),
]

WRITES = [
    Case("POST /api/links", "800 bytes of target",
         lambda s: Call("/api/links", {"url": target(8 * s.n)})),
    Case("POST /api/links/batch", "100 links",
         lambda s: batch([{"url": target()} for _ in range(s.n)])),
    Case("POST /api/links/batch", "100 aliases of one target, with `reuse`", aliases_of_one_target),
    Case("POST /api/links/batch", "100 copies of one link, with `reuse`",
         lambda s: batch([{"url": target(), "reuse": True}] * s.n)),
    Case("POST /api/links/batch", "100 copies of one alias",
         lambda s: batch([{"url": target(), "alias": fresh()}] * s.n)),
    Case("PATCH /api/links/{code}", "3 tags", lambda s: Call("/api/links/l2", {"tags": tags(s)})),
    Case("DELETE /api/links/{code}", "100 bytes of reason",
         lambda s: Call(f"/api/links/{s.new_link()}", {"reason": "r" * s.n}, s.admin)),
    Case("POST /api/links/{code}/restore", "800 bytes of target", restore),
    Case("POST /api/links/{code}/erase", "100 edits in its history",
         lambda s: Call(f"/api/links/{s.much_edited_link()}/erase", key=s.admin)),
    Case("POST /api/keys", "100 domains",
         lambda s: Call("/api/keys", {"owner": "x", "domains": s.hosts}, s.admin)),
    Case("PATCH /api/keys/{id}", "100 domains",
         lambda s: Call(f"/api/keys/{s.new_key()['id']}", {"domains": s.hosts}, s.admin)),
    Case("DELETE /api/keys/{id}", "A key for 100 domains",
         lambda s: Call(f"/api/keys/{s.new_key(domains=s.hosts)['id']}", key=s.admin)),
    Case("POST /api/domains", "Among 100 domains",
         lambda s: Call("/api/domains", {"base_url": f"https://{fresh()}.example"}, s.admin),
         DOMAIN_WAIT_MS),
    Case("PATCH /api/domains/{host}", "Among 100 domains",
         lambda s: Call("/api/domains/go1.example",
                        {"base_url": f"https://go1.example/{fresh()}", "ignore_case": True},
                        s.admin), DOMAIN_WAIT_MS),
    Case("DELETE /api/domains/{host}", "Among 100 domains",
         lambda s: Call(f"/api/domains/{s.new_domain()}", key=s.admin)),
    Case("POST /rest/short-urls", "800 bytes of target and 3 tags, with `findIfExists`",
         lambda s: Call("/rest/v3/short-urls",
                        {"longUrl": target(8 * s.n), "tags": tags(s), "findIfExists": True})),
    Case("GET /rest/short-urls/shorten", "800 bytes of target",
         lambda s: Call(f"/rest/v3/short-urls/shorten?longUrl={target(8 * s.n)}")),
    *(Case(f"{method} {SHLINK_LINK}", "3 tags",
           lambda s: Call("/rest/v3/short-urls/l2", {"tags": tags(s)}))
      for method in ("PATCH", "PUT")),
    Case(f"DELETE {SHLINK_LINK}", "800 bytes of target",
         lambda s: Call(f"/rest/v3/short-urls/{s.long_link()}", key=s.admin)),
    Case(f"POST {SHLINK_LINK}/redirect-rules", "1 rule", shlink_rules),
    Case(f"GET {SHLINK_LINK}/redirect-rules", "1 rule",
         lambda _: Call("/rest/v3/short-urls/l3/redirect-rules", expected="matchValue")),
    *(yourls("shorturl", "800 bytes of target", lambda s: f"url={target(8 * s.n)}", method)
      for method in ("GET", "POST")),
]

BULK_WRITES = [
    Case("POST /api/transfers", "1,000 links", transfer),
    Case("PUT /rest/tags", "A tag of 1,000 links",
         lambda s: Call("/rest/v3/tags", {"oldName": "old", "newName": "new"},
                        s.key_with_many_links()["key"])),
    Case("DELETE /rest/tags", "A tag of 1,000 links",
         lambda s: Call("/rest/v3/tags?tags[]=old", key=s.key_with_many_links()["key"])),
    Case("POST /api/keys/{id}/disable-links", "1,000 links",
         lambda s: Call(f"/api/keys/{s.key_with_many_links()['id']}/disable-links", None, s.admin,
                        f'"links":{s.many},')),
]

# These come last, since the service's jobs work on what they leave.
FLEET = [
    Case("GET /api/links/{code}/takedown", "100 edges",
         among_edges("/api/links/l1/takedown", "edge99")),
    Case("GET /api/edges", "100 edges", among_edges("/api/edges", "edge99")),
    Case("DELETE /api/edges/{name}", "Among 100 edges", among_edges("/api/edges/{name}")),
    Case("GET /api/purges", "1,000 waiting links", purges),
]

CASES = READS + WRITES + BULK_WRITES + FLEET
