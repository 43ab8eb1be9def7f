"""The check of layers in scripts/lint, on small trees."""

import subprocess
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / "scripts/lib/layers.py"


class Layers(unittest.TestCase):
    def faults(self, *includes: tuple[str, str], code: str = "") -> str:
        """Each pair is a folder, and a folder that it includes from."""
        with tempfile.TemporaryDirectory() as root:
            for source, target in includes:
                for folder, text in ((target, code), (source, f'#include "{target}/a.hpp"\n')):
                    Path(root, folder).mkdir(parents=True, exist_ok=True)
                    with Path(root, folder, "a.hpp").open("a") as file:
                        file.write(text)
            files = [f"{source}/a.hpp" for source, _ in includes]
            run = subprocess.run([str(CHECK), *files], cwd=root, capture_output=True, text=True)
        self.assertEqual(run.returncode, 1 if run.stderr else 0)
        return run.stderr

    def test_passes_includes_that_point_down_or_sideways(self) -> None:
        self.assertEqual("", self.faults(
            ("tools/up", "create-service/postgres"), ("tools/up", "tools/cli"),
            ("create-service/links", "create-service/keys"), ("nginx-module/http", "common"),
            ("create-service/api", "create-service/api/routes"),
            ("create-service/api/routes", "create-service/api"),
            ("tools/tune", "nginx-module/cache"), ("tests/unit", "tools/up")))

    def test_names_an_include_that_points_up_or_out(self) -> None:
        for source, target in (
                ("create-service/redis", "create-service/links"), ("common", "nginx-module/http"),
                ("create-service/api", "tools/cli"), ("nginx-module/http", "create-service/base"),
                ("tools/up", "nginx-module/cache"), ("tools/up", "tests/harness"),
                ("create-service/unlisted", "common")):
            self.assertEqual(f"{source}/a.hpp:1: {source}/ may not include {target}/a.hpp\n",
                             self.faults((source, target)))

    def test_names_each_step_of_a_cycle(self) -> None:
        for cycle in (["create-service/links", "create-service/keys"],
                      ["tools/up", "tools/cli", "tools/doctor"]):
            faults = self.faults(*zip(cycle, cycle[1:] + cycle))
            self.assertEqual(len(cycle), faults.count("is part of the cycle"))

    def test_names_a_table_that_two_folders_write_to(self) -> None:
        folders = [("tools/up", "tools/up"), ("tools/cli", "tools/cli")]
        for code in ("INSERT INTO\n  links", "UPDATE links SET", "DELETE FROM links"):
            self.assertEqual("tools/cli/a.hpp and tools/up/a.hpp write to links\n",
                             self.faults(*folders, code=code + "\n"))
            self.assertEqual("", self.faults(folders[0], code=code + "\n"))
        self.assertEqual("", self.faults(*folders, code="SELECT FROM links FOR UPDATE\nlimit\n"))


if __name__ == "__main__":
    unittest.main()
