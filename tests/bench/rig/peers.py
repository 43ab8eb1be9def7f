"""The other ways to serve the synthetic links, each with one worker on the servers' CPU."""

from pathlib import Path

from rig.bench import Bench
from rig.paths import PEERS
from rig.process import SERVER_CPU, Command, free_port, run, wait_until
from rig.servers import HttpServer, Redis
from rig.workload import code_of, target_of

VCL = """vcl 4.1;
backend origin {{ .host = "127.0.0.1"; .port = "{port}"; }}
sub vcl_backend_response {{ set beresp.ttl = 1h; }}
"""

HAPROXY_CONFIG = """
global
    nbthread 1
    maxconn 400
frontend links
    mode http
    bind 127.0.0.1:{port}
    timeout client 60s
    http-request set-var(txn.target) path,map_str({table})
    http-request redirect code 302 location %[var(txn.target)] if {{ var(txn.target) -m found }}
    http-request return status 404
"""


def _write_table(bench: Bench, links: int, line_end: str) -> Path:
    path = bench.new_directory("table") / "links"
    codes = map(code_of, range(links))
    path.write_text("".join(f"/{code} {target_of(code)}{line_end}\n" for code in codes))
    return path


def constant(bench: Bench) -> HttpServer:
    return bench.nginx(f"location / {{ return 302 {target_of(code_of(0))}; }}")


def nginx_map(bench: Bench, links: int) -> HttpServer:
    return bench.nginx('location / { if ($target = "") { return 404; } return 302 $target; }',
                       f"map_hash_max_size {4 * links}; map_hash_bucket_size 256;"
                       f"map $uri $target {{ include {_write_table(bench, links, ';')}; }}")


def lua(bench: Bench, redis: Redis, links: int, dict_size: str, job: str = "bare") -> HttpServer:
    """Puts the first `links` into Redis. The `job` is a function of peers/redirect.lua."""
    if links:
        pairs = "".join(f"SET {code} {target_of(code)}\r\n" for code in map(code_of, range(links)))
        run(["redis-cli", "-p", redis.port, "--pipe"], pairs)
    modules = "/usr/lib/nginx/modules"
    return bench.nginx(
        f'location / {{ rewrite_by_lua_block {{ require("redirect").{job}({redis.port}) }} }}'
        'location = /capacity { content_by_lua_block { require("redirect").capacity() } }',
        f'lua_package_path "{PEERS}/?.lua;;"; lua_shared_dict links {dict_size};'
        'lua_shared_dict clicks 16m; init_by_lua_block { require("redirect") }',
        f"load_module {modules}/ndk_http_module.so; load_module {modules}/ngx_http_lua_module.so;")


def proxy_cache(bench: Bench, origin: HttpServer) -> HttpServer:
    return bench.nginx(
        "location / { proxy_pass http://origin; proxy_http_version 1.1;"
        'proxy_set_header Connection ""; proxy_cache links; proxy_cache_key $uri;'
        "proxy_cache_valid 302 1h; open_file_cache max=15000; }",
        "proxy_cache_path cache levels=1 keys_zone=links:64m inactive=1h use_temp_path=off;"
        f"upstream origin {{ server 127.0.0.1:{origin.port}; keepalive 64; }}",
        "worker_rlimit_nofile 16384;")


def varnish(bench: Bench, origin: HttpServer, vcl: str = "") -> HttpServer:
    directory, port = bench.new_directory("varnish"), free_port()
    (directory / "links.vcl").write_text(vcl or VCL.format(port=origin.port))
    command: Command = ["varnishd", "-F", "-j", "none", "-T", "none", "-n", directory / "work",
                        "-a", f"127.0.0.1:{port}", "-f", directory / "links.vcl",
                        "-s", "malloc,256m", "-p", "thread_pools=1"]
    process = bench.start(command, directory, port, cpu=SERVER_CPU, unprivileged=True)
    wait_until("Varnish", lambda: "Child starts" in process.log.read_text())
    return HttpServer(process, port, directory)


def haproxy(bench: Bench, links: int) -> HttpServer:
    directory, port = bench.new_directory("haproxy"), free_port()
    table = _write_table(bench, links, "")
    (directory / "haproxy.cfg").write_text(HAPROXY_CONFIG.format(port=port, table=table))
    process = bench.start(["haproxy", "-db", "-f", "haproxy.cfg"], directory, port, cpu=SERVER_CPU)
    return HttpServer(process, port, directory)
