"""Random repositories, branches, settings and operations, against a plain model of the rules."""

import json
import random

import pytest

from remnic import RemnicError
from remnic.mcp.stdio import StdioCaller
from remnic.mcp.tools import BY_NAME
from tests.support import API, Session, at, commit, configure, git, ids_in

ORIGINS = {
    "git@github.com:acme/api.git": "api",
    "https://github.com/acme/api": "api",
    "https://github.com/acme/web": "web",
    "https://github.com/umbersystems/atlas-sdk": "atlas",
    "https://github.com/alderforge/relay-infra17": "relay, whose hash is atlas's",
    None: "no origin",
}
BRANCHES = ["main", "feat/ui", "feat-ui", "機能", None]


class World:
    def __init__(self, seed, make_repo, home):
        self.random = random.Random(seed)
        self.projects = {make_repo(url, {"app.py": ""}): name for url, name in ORIGINS.items()}
        self.branches = dict.fromkeys(self.projects, "main")
        self.folders = [*self.projects, home]
        self.flags = {"projectScope": True, "branchScope": False, "globalFallback": True}
        self.overrides = {}
        self.places = {}

    def flag(self, folder, name):
        return self.overrides.get(folder, {}).get(name, self.flags[name])

    def readable(self, folder):
        shared = {"global"} if self.flag(folder, "globalFallback") else set()
        if folder not in self.projects or not self.flag(folder, "projectScope"):
            return shared | {"default"}
        branch = self.branches[folder] if self.flag(folder, "branchScope") else None
        return shared | {(self.projects[folder], None), (self.projects[folder], branch)}

    def target(self, folder, level):
        """Return where a write must go, or None if it must be refused."""
        if not self.flag(folder, "projectScope"):
            return "default"
        if level == "global":
            return "global"
        if folder not in self.projects:
            return None if level else "default"
        if level == "project" or not (level or self.flag(folder, "branchScope")):
            return self.projects[folder], None
        branch = self.branches[folder]
        return (
            (self.projects[folder], branch) if branch and self.flag(folder, "branchScope") else None
        )

    def switch(self, folder):
        if folder in self.projects:
            self.branches[folder] = branch = self.random.choice(BRANCHES)
            git(folder, "checkout", "-q", *(["-B", branch] if branch else ["--detach"]))

    def flip(self, folder):
        name = self.random.choice(list(self.flags))
        value = self.random.random() < (0.85 if name == "projectScope" else 0.6)
        if folder in self.projects and self.random.random() < 0.3:
            self.overrides.setdefault(folder, {})[name] = value
            (folder / ".git/remnic.json").write_text(
                json.dumps({"codingMode": self.overrides[folder]})
            )
        else:
            self.flags[name] = value
            configure(**{f"codingMode__{name}": value})

    def write(self, folder):
        level = self.random.choice([None, None, None, "project", "branch", "global"])
        text, target = (
            f"The walrus_cache in app.py, fact {len(self.places)}.",
            self.target(folder, level),
        )
        if target:
            self.places[at(folder).remember(text, scope=level).id] = target
        else:
            with pytest.raises(RemnicError):
                at(folder).remember(text, scope=level)

    def read(self, folder):
        expected = {id_ for id_, place in self.places.items() if place in self.readable(folder)}
        assert {memory.id for memory in at(folder).list()} == expected
        assert {memory.id for memory in at(folder).recall("walrus", limit=200)} == expected
        tool = BY_NAME["remnic_recall"].run(
            StdioCaller(None, folder), {"query": "walrus", "topK": 200}
        )
        assert set(ids_in(tool)) == expected
        session = Session(folder, str(self.random.random()))
        shown = (
            session.read("app.py") + "\n" + session.prompt("walrus_cache") + "\n" + session.start()
        )
        assert set(ids_in(shown)) <= expected
        for hidden in sorted(self.places.keys() - expected)[:3]:
            with pytest.raises(RemnicError, match="not found"):
                self.random.choice([at(folder).get, at(folder).forget])(hidden)

    def forget(self, folder):
        for memory in at(folder).list(limit=1):
            del self.places[at(folder).forget(memory.id).id]


@pytest.mark.parametrize("seed", range(6))
def test_no_read_returns_a_memory_from_outside_its_namespaces(seed, make_repo, home):
    world = World(seed, make_repo, home)
    steps = [world.write, world.read, world.switch, world.flip, world.forget]
    for step in world.random.choices(steps, [8, 5, 3, 3, 1], k=200):
        step(world.random.choice(world.folders))
    assert len(set(world.places.values())) > 4


@pytest.mark.parametrize("seed", range(4))
def test_no_work_reaches_main_from_a_branch_whatever_a_turn_does(seed, api, home, cli):
    chance, sides = random.Random(seed), set()
    configure(codingMode__branchScope=True)
    folder = api
    for turn in range(12):
        session = Session(folder, f"s{turn // 3}")
        session.prompt(f"Do task_{turn}")
        for step in range(5):
            name, branch = f"b{turn}x{step}", git(folder, "branch", "--show-current")
            free = git(
                folder,
                "branch",
                "--format=%(if)%(worktreepath)%(then)%(else)%(refname:short)%(end)",
            ).split()
            by_agent = (
                session.shell
                if chance.random() < 0.7
                else lambda c, f=folder: git(f, *c.split()[1:])
            )
            match chance.choice(
                ["edit", "edit", "write", "create", "switch", "rename", "enter", "leave"]
            ):
                case "edit" | "write" as how:
                    session.edit(name) if how == "edit" else session.shell(f"echo x > {name}")
                    commit(folder, {}, f"Add {name} for task_{turn}, because it is on {branch}")
                    if branch != "main":
                        sides |= {name, f"task_{turn}."}
                case "create":
                    by_agent(f"git checkout -qb {name}")
                case "switch" if free:
                    by_agent(f"git checkout -q {'main' if 'main' in free else chance.choice(free)}")
                case "rename" if branch != "main":
                    by_agent(f"git branch -m {name}")
                case "enter":
                    git(folder, "worktree", "add", "-qb", name, home / name)
                    session.folder = folder = home / name
                    session.tool("EnterWorktree", {})
                case "leave":
                    session.folder = folder = api
        session.stop()
    for branch in chance.sample(git(api, "branch", "--format=%(refname:short)").split(), 3):
        options = chance.choice([["--depth=3"], ["--single-branch"], ["--filter=blob:none"]])
        git(home, "clone", "-q", *options, "-b", branch, api.as_uri(), f"clone-{branch}")
        git(home / f"clone-{branch}", "remote", "set-url", "origin", API)
        git(home / f"clone-{branch}", "remote", "set-head", "origin", "-d")
        cli.run(home / f"clone-{branch}", "learn")
    stored = list(map(json.loads, cli.text(api, "export").splitlines()))
    on_main = [m for m in stored if m["scopeBranch"] in (None, "main")]
    assert len(on_main) < len(stored)
    said = " ".join(" ".join([m["content"], *m["entityRefs"]]) for m in on_main).split()
    assert sides.isdisjoint(said)
