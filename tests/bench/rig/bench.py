"""What a benchmark is given: sizes, servers and a report."""

import contextlib
import shutil
import signal
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from rig.process import CLIENT_CPU, SERVER_CPU, Command, Process, free_port, run, wait_until
from rig.report import Report
from rig.servers import HttpServer, Nginx, Postgres, Redis

T = TypeVar("T")

NGINX_CONFIG = """
{main}
daemon off;
pid nginx.pid;
error_log stderr warn;
worker_processes {workers};
events {{ worker_connections 1000; }}
http {{
    access_log off;
    keepalive_requests 100000000;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    {http}
    server {{
        listen 127.0.0.1:{port};
        {server}
    }}
}}
"""


class Skipped(Exception):
    """This machine lacks something that no script installs."""


class Bench(contextlib.ExitStack):
    """Everything that it starts ends with it. A `cpu` of None pins nothing."""

    def __init__(self, name: str, build: Path, quick: bool) -> None:
        super().__init__()
        self.build = build
        self.program = build / "edgelink"
        self.quick = quick
        self.report = Report(name, judging=not quick)
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.directory.chmod(0o755)

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def new_directory(self, name: str) -> Path:
        """One that a server may write to after it has dropped root's privileges."""
        directory = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.directory))
        directory.chmod(0o755)
        with contextlib.suppress(PermissionError):
            shutil.chown(directory, "nobody")
        return directory

    def start(self, command: Command, directory: Path, port: int, **options: Any) -> Process:
        """Returns once it listens on `port`. The options are those of Process."""
        process = Process(command, directory / "log", **options)
        self.callback(process.stop)
        process.wait_for_port(port)
        return process

    def postgres(self, *settings: str, cpu: int | None = None, migrated: bool = True) -> Postgres:
        """A database with PostgreSQL's defaults, fsync included, and these name=value."""
        directory, port = self.new_directory("postgres"), free_port()
        data = directory / "data"
        run(["initdb", "--no-sync", "--auth=trust", "--username=edgelink", "--encoding=UTF8",
             "--locale=C", data], unprivileged=True)
        settings = ("listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)
        process = self.start(["postgres", "-D", data, "-p", port, *(f"--{s}" for s in settings)],
                             directory, port, cpu=cpu, unprivileged=True,
                             stop_signal=signal.SIGQUIT)
        wait_until("PostgreSQL", lambda: "ready to accept" in process.log.read_text())
        postgres = Postgres(process, port, directory)
        if migrated:
            self.cli(postgres, "migrate")
        return postgres

    def redis(self, *options: str, cpu: int | None = CLIENT_CPU) -> Redis:
        directory, port = self.new_directory("redis"), free_port()
        command: Command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                            "--maxmemory-policy", "volatile-lru", *options]
        return Redis(self.start(command, directory, port, cpu=cpu), port, directory)

    def nginx(self, server: str, http: str = "", main: str = "", *, workers: int = 1,
              cpu: int | None = SERVER_CPU) -> Nginx:
        directory, port = self.new_directory("nginx"), free_port()
        (directory / "nginx.conf").write_text(NGINX_CONFIG.format(
            main=main, workers=workers, http=http, port=port, server=server))
        command: Command = ["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
        return Nginx(self.start(command, directory, port, cpu=cpu), port, directory)

    def edge(self, postgres: Postgres, redis: Redis | None = None, *, zone: str = "64m",
             http: str = "", location: str = "", workers: int = 1,
             cpu: int | None = SERVER_CPU) -> Nginx:
        """NGINX with the module, at its default settings, serving /metrics too."""
        return self.nginx(
            f"location / {{ edgelink; {location} }} location = /metrics {{ edgelink_metrics; }}",
            f'edgelink_zone {zone}; edgelink_postgres "{postgres.conninfo}"; {http}'
            + (f"edgelink_redis {redis.url};" if redis else ""),
            f"load_module {self.build}/ngx_http_edgelink_module.so;", workers=workers, cpu=cpu)

    def service(self, postgres: Postgres, redis: Redis | None = None, *, settings: str = "",
                cpu: int | None = None) -> HttpServer:
        """`edgelink serve`, once it is ready. `settings` is its TOML file."""
        directory, port = self.new_directory("service"), free_port()
        (directory / "edgelink.toml").write_text(settings)
        environment = {**self.environment(postgres, redis), "EDGELINK_LISTEN": f"127.0.0.1:{port}"}
        process = self.start([self.program, "serve", "--config", "edgelink.toml"], directory, port,
                             cpu=cpu, environment=environment)
        service = HttpServer(process, port, directory)
        wait_until("the service", lambda: service.get("/readyz").status == 200)
        return service

    def environment(self, postgres: Postgres, redis: Redis | None = None) -> Mapping[str, str]:
        return {"EDGELINK_POSTGRES": postgres.conninfo, "EDGELINK_BASE_URL": "https://s.example",
                **({"EDGELINK_REDIS": redis.url} if redis else {})}

    def cli(self, postgres: Postgres, *arguments: str | Path, redis: Redis | None = None,
            stdin: str = "") -> str:
        """Runs `edgelink ARGUMENTS` and returns its standard output."""
        return run([self.program, *arguments], stdin,
                   environment=self.environment(postgres, redis)).strip()
