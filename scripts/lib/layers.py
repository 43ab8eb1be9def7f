#!/usr/bin/python3
"""Usage: layers.py FILE...

Fails if one of these C++ files includes from a layer above its own, or closes a cycle of folders.
It also fails if two folders write to one table.
Paths are relative to the top of the checkout, which must be the working directory.
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

# Each program's rows, from the bottom. A folder may include from its own row and those before it.
# A name covers its subfolders.
SERVICE = [
    ["common"],
    ["create-service/base"],
    ["create-service/postgres", "create-service/redis"],
    ["create-service/links", "create-service/keys"],
    ["create-service/cdn", "create-service/clicks", "create-service/abuse"],
    ["create-service/takedown"],
    ["create-service/api", "create-service/console"],
    ["tools"],
]
MODULE = [["common"], ["nginx-module"]]

# `edgelink tune` replays a log through the module's own cache.
EXCEPTIONS = {("tools/tune", "nginx-module/cache")}


TABLE_WRITE = re.compile(
    r"\b(?:INSERT INTO|DELETE FROM|TRUNCATE|(?<!FOR )(?<!DO )UPDATE)\s+([a-z]\w+)"
    r"|\bCOPY\s+([a-z]\w+)")
# It moves every feature's tables to Citus.
SCHEMA_WRITER = "create-service/postgres/distribution.cpp"


class Include(NamedTuple):
    place: str
    header: str
    source: str
    target: str


def folder_of(path: str) -> str:
    """At most two levels: what lies deeper, such as api/routes/, is part of its parent."""
    return "/".join(path.split("/")[:-1][:2])


def row_of(folder: str, rows: list[list[str]]) -> int | None:
    for number, names in enumerate(rows):
        if any(f"{folder}/".startswith(f"{name}/") for name in names):
            return number
    return None


def may_include(source: str, target: str) -> bool:
    for rows in (SERVICE, MODULE):
        upper, lower = row_of(source, rows), row_of(target, rows)
        if upper is not None and lower is not None:
            return lower <= upper
    return (source, target) in EXCEPTIONS


def includes_in(path: str) -> Iterator[Include]:
    with open(path, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            if match := re.match(r'\s*#\s*include\s*["<](.+?)[">]', line):
                for header in (os.path.join(os.path.dirname(path), match[1]), match[1]):
                    if os.path.isfile(header):
                        target = folder_of(os.path.normpath(header))
                        yield Include(f"{path}:{number}", match[1], folder_of(path), target)
                        break


def tables_with_two_writers(paths: list[str]) -> Iterator[str]:
    writers: dict[str, dict[str, str]] = {}
    for path in set(paths) - {SCHEMA_WRITER}:
        with open(path, encoding="utf-8") as file:
            code = re.sub(r"//.*", "", file.read())
        for match in TABLE_WRITE.finditer(code):
            writers.setdefault(match[1] or match[2], {})[folder_of(path)] = path
    for table, folders in sorted(writers.items()):
        if len(folders) > 1:
            yield f"{' and '.join(sorted(folders.values()))} write to {table}"


def faults_in(paths: list[str]) -> Iterator[str]:
    yield from tables_with_two_writers(paths)
    allowed: dict[tuple[str, str], Include] = {}
    for path in paths:
        for include in includes_in(path):
            if not may_include(include.source, include.target):
                yield f"{include.place}: {include.source}/ may not include {include.header}"
            elif include.source != include.target:
                allowed.setdefault((include.source, include.target), include)

    sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for source, target in allowed:
        sorter.add(target, source)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        for source, target in zip(cycle, cycle[1:]):
            include = allowed[source, target]
            yield f"{include.place}: {include.header} is part of the cycle {' -> '.join(cycle)}"


if __name__ == "__main__":
    faults = list(faults_in([path for path in sys.argv[1:] if not path.startswith("tests/")]))
    sys.exit("\n".join(faults) or None)
