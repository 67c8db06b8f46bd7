"""What the platform and the shipped plug-ins import from each other."""

import ast
import importlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PUBLIC = {"ecorl_ma", *(f"ecorl_ma.{m}" for m in ("mdp", "options", "plugins", "experiment"))}
PLUG_INS = ("teachers", "students", "scenarios")


def imports(package, but=()):
    for path in (path for path in (ROOT / package).rglob("*.py") if path.stem not in but):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                yield from ((node.module or "", alias.name) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((alias.name, None) for alias in node.names)


def test_the_teachers_that_users_copy_import_only_public_names():
    found = imports("teachers", but=("alp_gmm", "saved", "schedule"))
    ours = {(module, name) for module, name in found if module.startswith("ecorl_ma")}
    assert ours
    private = [
        (module, name)
        for module, name in ours
        if module not in PUBLIC or (name and name not in importlib.import_module(module).__all__)
    ]
    assert private == []


def test_the_platform_imports_no_plug_in_and_its_worlds_no_learner():
    def packages(folder):
        return {module.partition(".")[0] for module, _ in imports(folder)}

    assert packages("ecorl_ma") & set(PLUG_INS) == set()
    assert packages("ecorl_ma/worlds") & {"torch", "stable_baselines3"} == set()
    assert "cloudpickle" not in packages("ecorl_ma/report")
