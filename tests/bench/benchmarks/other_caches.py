"""CPU per cached redirect, against static maps and HTTP caches."""

from rig import peers
from rig.bench import Bench
from rig.load import compare, under_wrk, visit
from rig.scenes import Links, expecting


def run(bench: Bench) -> None:
    links = Links(bench)
    edge = links.warm_edge()
    origin = peers.nginx_map(bench, links.count)
    servers = {"NGINX `map`": origin, "HAProxy map": peers.haproxy(bench, links.count),
               "`proxy_cache`": peers.proxy_cache(bench, origin),
               "Varnish": peers.varnish(bench, origin)}
    paths = links.hot_paths()
    ratios = {"edgelink": 1.0}
    for name, server in servers.items():
        visit(bench, server, range(links.count))
        origin_seconds = origin.cpu_seconds()
        with expecting(bench, edge, "shm"):
            result = compare(bench, under_wrk(bench, server, paths), under_wrk(bench, edge, paths))
        if server is not origin and origin.cpu_seconds() - origin_seconds > 0.05:
            raise RuntimeError(f"{name} did not answer from its cache")
        bench.report.row(f"{name} / edgelink", str(result))
        ratios[name.replace("`", "")] = result.ratio
    bench.report.bar_chart("CPU per cached redirect (edgelink = 1)",
                           dict(sorted(ratios.items(), key=lambda item: item[1])))
