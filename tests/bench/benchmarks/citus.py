"""How rows and CPU divide between a Citus coordinator and 1, 2 and 4 workers."""

from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.aggregator import WITHOUT_RECHECK, feed
from benchmarks.create import creates
from rig.bench import Bench, Skipped
from rig.load import visit
from rig.paths import find_program
from rig.process import wait_until
from rig.scenes import expecting
from rig.servers import Postgres
from rig.workload import code_of

SETTINGS = ("shared_preload_libraries=citus", "citus.node_conninfo=sslmode=disable")
MEASURES = ("Links", "A lookup alone, µs", "A lookup among 64, µs", "A create among 64, µs",
            "A click, µs")
# The database's CPU is being measured, so this waits in one session rather than opening many.
WAIT_FOR_MERGE = """SET statement_timeout = '2min';
DO $$ BEGIN WHILE EXISTS (SELECT FROM click_journal) LOOP PERFORM pg_sleep(0.1); END LOOP; END $$"""


def start_nodes(bench: Bench, workers: int) -> list[Postgres]:
    """The coordinator, then its workers. Without workers it is plain PostgreSQL."""
    if workers == 0:
        return [bench.postgres()]
    nodes = [bench.postgres(*SETTINGS, migrated=False) for _ in range(1 + workers)]
    for node in nodes:
        node.sql("CREATE EXTENSION citus")
    nodes[0].sql(f"SELECT citus_set_coordinator_host('127.0.0.1', {nodes[0].port})")
    for worker in nodes[1:]:
        nodes[0].sql(f"SELECT citus_add_node('127.0.0.1', {worker.port})")
    bench.cli(nodes[0], "migrate", "--distribute")
    return nodes


def rows_by_node(nodes: Sequence[Postgres]) -> list[float]:
    if len(nodes) == 1:
        return [float(nodes[0].sql("SELECT count(*) FROM links"))]
    return [float(nodes[0].sql(f"""
        SELECT coalesce(sum(result::bigint), 0)
        FROM run_command_on_placements('links', 'SELECT count(*) FROM %s')
        WHERE nodeport = {node.port}""")) for node in nodes]


def microseconds_by_node(nodes: Sequence[Postgres], work: Callable[[], float]) -> list[float]:
    """For each of the things that `work` says it did."""
    before = [node.cpu_seconds() for node in nodes]
    done = work()
    return [(node.cpu_seconds() - earlier) * 1e6 / done for node, earlier in zip(nodes, before)]


def measure_lookups(bench: Bench, nodes: Sequence[Postgres], links: int) -> list[list[float]]:
    edge = bench.edge(nodes[0], zone="1m", cpu=None)

    def look_up(numbers: range, connections: int) -> float:
        with expecting(bench, edge, "primary"):
            visit(bench, edge, numbers, connections=connections)
        return len(numbers)

    look_up(range(links // 20), 64)
    costs = [microseconds_by_node(nodes, lambda: look_up(range(links // 20, links // 10), 1)),
             microseconds_by_node(nodes, lambda: look_up(range(links // 2, links), 64))]
    edge.process.stop()
    return costs


def measure_service(bench: Bench, nodes: Sequence[Postgres], links: int) -> list[list[float]]:
    coordinator, redis = nodes[0], bench.redis(cpu=None)
    key = bench.cli(coordinator, "keys", "add", "bench", "--rate", "unlimited")
    service = bench.service(coordinator, redis, settings=WITHOUT_RECHECK)
    rate, seconds = bench.size((4000, 10), (500, 2))

    def create() -> float:
        before = service.metric("edgelink_link_writes_total")
        creates(service, key, bench.size(4, 1), "plain")
        made = service.metric("edgelink_link_writes_total")
        wait_until("Redis", lambda: service.metric("edgelink_redis_records_written_total") >= made)
        return made - before

    def click() -> float:
        feed(bench, redis, key, f"{links} {rate} {seconds}", lambda: service)
        wait_until("every click", lambda: service.metric("edgelink_clicks_counted_total")
                   >= rate * seconds)
        coordinator.sql(WAIT_FOR_MERGE)
        return rate * seconds

    clicks = microseconds_by_node(nodes, click)
    create()  # opens the connections
    costs = [microseconds_by_node(nodes, create), clicks]
    service.process.stop()
    return costs


def cell(by_node: Sequence[float]) -> str:
    first, *workers = (f"{amount:,.0f}" for amount in by_node)
    return f"{first} + {', '.join(workers)}" if workers else first


def run(bench: Bench) -> None:
    if not (Path(find_program("postgres")).resolve().parents[1] / "lib/citus.so").exists():
        raise Skipped("the Citus extension is not installed")
    links = bench.size(50_000, 2000)
    columns = []
    for workers in (0, 1, 2, 4):
        nodes = start_nodes(bench, workers)
        nodes[0].add_links(map(code_of, range(links)))
        columns.append([cell(by_node) for by_node in (
            rows_by_node(nodes), *measure_lookups(bench, nodes, links),
            *measure_service(bench, nodes, links))])
        print(f"  {workers} workers:", *columns[-1], sep="  ", flush=True)
        for node in nodes:
            node.process.stop()
    bench.report.table(["Coordinator + each worker", "Plain", "1 worker", "2 workers", "4 workers"],
                       list(zip(MEASURES, *columns)))
