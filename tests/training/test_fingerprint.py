"""A study resumes only while a notebook's teacher is unchanged, so each change must show."""

import pytest

from ecorl_ma.registry.fingerprint import fingerprint

CELLS = {
    "a constant": "def mine(report): return {}",
    "a default": "def mine(report, pace={}): return pace",
    "a global": "PACE = {}\ndef mine(report): return PACE",
    "a global in a comprehension": "PACE = {}\ndef mine(report): return [PACE for _ in report]",
    "a helper": "def pace(): return {}\ndef mine(report): return pace()",
    "a cached helper": "import functools\n@functools.cache\ndef pace(): return {}\n"
    "def mine(report): return pace()",
    "a closure": "mine = (lambda pace: lambda report: pace)({})",
    "a private constant": "class mine:\n _PACE = {}",
    "a static method": "class mine:\n @staticmethod\n def pace(): return {}",
    "a property": "class mine:\n @property\n def pace(self): return {}",
    "a base class": "class Base:\n def decide(self): return {}\nclass mine(Base): pass",
    "a field": "import dataclasses\n@dataclasses.dataclass\nclass T:\n pace: int\nmine = T({})",
    "a deque": "import collections\nmine = collections.deque([{}])",
    "a generator's seed": "import numpy\nmine = numpy.random.default_rng({})",
    "a network": "import torch\nmine = torch.nn.Linear(1, 1, bias=False)\n"
    "torch.nn.init.constant_(mine.weight, {})",
}


def of_cell(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return fingerprint(namespace["mine"]), namespace


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_it_is_the_same_when_a_cell_runs_again_and_differs_when_it_changes(cell):
    first, again, changed = [of_cell(cell.format(value)) for value in (1, 1, 2)]
    assert first[0] == again[0] != changed[0]


def test_a_variable_that_the_teacher_does_not_read_is_no_change():
    cell = "step = {}\ndef mine(report): return report.step"
    assert of_cell(cell.format(1))[0] == of_cell(cell.format(2))[0]


def test_a_knobs_description_is_no_change():
    cell = "import ecorl_ma\nmine = [ecorl_ma.Knob('x', 0, {}, 0, description={!r})]"
    plain, described, wider = (of_cell(cell.format(*k))[0] for k in [(1, ""), (1, "Hi"), (2, "Hi")])
    assert plain == described != wider
