"""Private servers on loopback. Bench starts and stops them."""

import http.client
import signal
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rig.process import Process, run, wait_until
from rig.workload import USER_AGENT, target_of


@dataclass
class Server:
    process: Process
    port: int
    directory: Path

    def cpu_seconds(self) -> float:
        return self.process.cpu_seconds()


class Postgres(Server):
    @property
    def conninfo(self) -> str:
        return f"host=127.0.0.1 port={self.port} dbname=postgres user=edgelink"

    def sql(self, statement: str, stdin: str = "") -> str:
        """Rows as lines, with | between their columns."""
        return run(["psql", self.conninfo, "-XqAt", "-c", statement], stdin).strip()

    def add_links(self, codes: Iterable[str]) -> None:
        """Gives each code its target_of(), quickly. Do this before an edge has asked for them."""
        self.sql("COPY links (code, url) FROM STDIN",
                 "".join(f"{code}\t{target_of(code)}\n" for code in codes))
        self.sql("VACUUM ANALYZE links")

    def add_domains(self, count: int) -> None:
        self.sql("INSERT INTO domains SELECT host, host, 'https://' || host FROM"
                 f" generate_series(1, {count}) n, format('go%s.example', n) AS host")


class Redis(Server):
    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def command(self, *words: str) -> str:
        return run(["redis-cli", "-p", self.port, *words]).strip()


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: str


class HttpServer(Server):
    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def request(self, method: str, path: str, body: str | None = None,
                headers: Mapping[str, str] | None = None) -> Response:
        """Never follows a redirect."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, {"User-Agent": USER_AGENT, **(headers or {})})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path: str) -> Response:
        return self.request("GET", path)

    def metric(self, name: str, *labels: str) -> float:
        """The sum of the samples with this name and at least these labels ('status="302"')."""
        samples = (line.rpartition(" ") for line in self.get("/metrics").body.splitlines())
        return sum(float(value) for series, _, value in samples
                   if series.partition("{")[0] == name and all(label in series for label in labels))


class Nginx(HttpServer):
    def reload(self) -> None:
        """Returns once the old workers have gone and a new one answers."""
        old_workers = set(self.process.family()[1:])
        self.process.send(signal.SIGHUP)
        wait_until("new workers", lambda: old_workers.isdisjoint(self.process.family()))
        self.get("/")
