"""Edges that run a configuration from lua-free-conf/, with only its addresses and paths changed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rig.bench import Bench
from rig.paths import ROOT
from rig.process import SERVER_CPU, Command, free_port, run
from rig.scenes import Links
from rig.servers import Nginx

ECDSA_KEY = ("ec", "-pkeyopt", "ec_paramgen_curve:P-256")
RSA_KEY = ("rsa:2048",)


@dataclass
class ShippedEdge(Nginx):
    tls_port: int


def shipped_edge(bench: Bench, links: Links, name: str, *, key: tuple[str, ...] = ECDSA_KEY,
                 edits: Mapping[str, str] | None = None) -> ShippedEdge:
    """One worker on the servers' CPU. `edits` maps patterns, which must occur, to new text."""
    directory, port, tls_port = bench.new_directory("nginx"), free_port(), free_port()
    run(["openssl", "req", "-x509", "-nodes", "-subj", "/CN=s.example", "-newkey", *key,
         "-keyout", directory / "s.example.key", "-out", directory / "s.example.pem"])
    text = (ROOT / "lua-free-conf" / name).read_text()
    temporary_paths = "".join(f"{kind}_temp_path {kind};"
                              for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    for pattern, new in {
        **(edits or {}),
        "load_module modules/": f"daemon off; load_module {bench.build}/",
        "user www-data;": "",
        "worker_processes auto": "worker_processes 1",
        "/run/|/var/(log/nginx|cache)/|/etc/ssl/(certs|private)/": f"{directory}/",
        "edgelink_postgres [^;]*;": f'edgelink_postgres "{links.postgres.conninfo}";',
        "edgelink_redis [^;]*;": f"edgelink_redis {links.redis.url}; {temporary_paths}",
        r"listen (80|443)\b": r"listen 127.0.0.1:PORT\1",
        ":9113": f":{free_port()}",
    }.items():
        text, places = re.subn(pattern, new, text)
        if not places:
            raise RuntimeError(f"{name} no longer has {pattern}")
    text = text.replace("PORT80", str(port)).replace("PORT443", str(tls_port))
    (directory / "nginx.conf").write_text(text)
    command: Command = ["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    return ShippedEdge(bench.start(command, directory, port, cpu=SERVER_CPU), port, directory,
                       tls_port)
