"""Several stores in one test, each with a config of its own."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from remnic import Remnic
from remnic.workspace import open_workspace


@dataclass
class Machine:
    home: Path
    repo: Path
    cli: object

    def __post_init__(self):
        self.home.mkdir(exist_ok=True)
        self.config = self.home / "config.json"
        settings = {"dataDir": str(self.home / "data"), "codingMode": {"branchScope": True}}
        self.config.write_text(json.dumps(settings))

    def __call__(self, *args, repo=None):
        return self.cli(repo or self.repo, *args, "--config", self.config)

    def save(self, text, *options, repo=None):
        return self("remember", text, *options, repo=repo)["id"]

    def active(self, repo=None):
        return sorted(m.content for m in Remnic.open(self.config).at(repo or self.repo).list())

    def everything(self):
        stores = open_workspace(self.config, None).stores
        return {memory.id: memory for memory in stores.select(stores.spaces())}

    def copied_to(self, home):
        shutil.copytree(self.home, home)
        return Machine(home, self.repo, self.cli)
