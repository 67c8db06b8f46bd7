"""Every example in README.md and docs/ runs, with its budget cut down, and every link leads on.

A page's blocks run in order, in one folder that holds a copy of examples/:

- a `python` block runs in the page's one namespace;
- of a `sh` or `console` block, each `ecorl` line runs and must succeed;
- a block whose first line is a file's name, such as `# name.toml`, becomes that file;
- a block after the line `<!-- not run: reason -->` is skipped.

Commands in those blocks and in the text are parsed, and so are flags and plug-ins' options.
"""

import dataclasses
import functools
import itertools
import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pytest
import typer
from typer.main import get_command

from ecorl_ma import InputError
from ecorl_ma.apps.check import teacher as teacher_checks
from ecorl_ma.apps.reproduce.scenario import Scenario
from ecorl_ma.cli.app import app
from ecorl_ma.core.task import validation_fields
from ecorl_ma.registry import resolve
from ecorl_ma.registry.loading import registered
from ecorl_ma.study.options import Execution
from ecorl_ma.study.spec import Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
DRAWS_ITS_REPORT = {"report.md"}

SEEDS, LESSONS = 2, 2
CHECKED_STEPS = 5000
SB3_STEPS = 8

BLOCK = re.compile(
    r"^(?P<skip>[ ]*<!-- not run: .+ -->\n+)?(?P<margin>[ ]*)```(?P<language>\w*)\n"
    r"(?P<text>(?s:.*?))^(?P=margin)```$",
    re.MULTILINE,
)
FILE_NAME = re.compile(r"# ([\w./-]+\.(?:py|toml|csv|txt))\n")

INLINE = re.compile(r"`([^`]+)`")
COMMANDS = get_command(app).commands
FLAGS = {flag for c in COMMANDS.values() for p in c.params for flag in p.opts + p.secondary_opts}
KINDS = ("task", "teacher", "student")

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Block(NamedTuple):
    language: str
    text: str
    lines_above: int


def blocks(markdown):
    for found in BLOCK.finditer(markdown):
        if not found["skip"]:
            text = re.sub(f"(?m)^{found['margin']}", "", found["text"])
            yield Block(found["language"], text, markdown.count("\n", 0, found.start("text")))


def commands(script):
    """The arguments of each `ecorl` line, up to a comment, a pipe or a redirection."""
    for line in re.findall(r"(?m)^(?:\$ )?(?:\.venv/bin/)?ecorl\b(.*)", script.replace("\\\n", "")):
        words = shlex.split(line, comments=True)
        yield list(itertools.takewhile(lambda word: word not in ("|", ">", "&", "&&"), words))


@pytest.fixture
def small_studies(monkeypatch, short_validation):
    """A study is checked as the page wrote it, then cut down, and run in this process."""
    check_study, check_execution = Study.__post_init__, Execution.__post_init__
    run_scenario = Scenario.run

    def cut(study):
        check_study(study)
        steps = min(study.steps, LESSONS * max(arm.lesson_steps for arm in study.arms))
        vars(study).update(steps=steps, seeds=study.seeds[:SEEDS])

    def run_here(execution):
        check_execution(execution)
        vars(execution).update(workers=1)

    def run_quickly(scenario, request):
        return run_scenario(scenario, dataclasses.replace(request, quick=not request.plot_only))

    monkeypatch.setattr(Study, "__post_init__", cut)
    monkeypatch.setattr(Execution, "__post_init__", run_here)
    monkeypatch.setattr(Scenario, "run", run_quickly)


@pytest.fixture
def short_sb3_training(monkeypatch):
    """A `learn` at a page's top level stops early. One inside a student must take all its steps."""
    import sb3_contrib
    import stable_baselines3
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.callbacks import CallbackList, ConvertCallback

    def shortened(learn):
        @functools.wraps(learn)
        def short_learn(model, total_timesteps, callback=None, *args, **options):
            if sys._getframe(1).f_code.co_name == "<module>":
                taken = itertools.count(1)
                given = callback if isinstance(callback, list) else [callback] if callback else []
                stop = ConvertCallback(lambda *_: next(taken) < SB3_STEPS)
                callback = CallbackList([*given, stop])
            return learn(model, total_timesteps, callback, *args, **options)

        return short_learn

    for value in (vars(stable_baselines3) | vars(sb3_contrib)).values():
        if isinstance(value, type) and issubclass(value, BaseAlgorithm):
            monkeypatch.setattr(value, "learn", shortened(value.learn))


@pytest.fixture
def short_teacher_checks(monkeypatch):
    life = teacher_checks._Life

    def short_life(teacher, game, student, steps):
        return life(teacher, game, student, min(steps, CHECKED_STEPS))

    monkeypatch.setattr(teacher_checks, "_Life", short_life)


@pytest.fixture
def scripted_keyboard(monkeypatch):
    def press_every_key(game):
        for key in game.task.keys:
            game.press(key)

    monkeypatch.setattr("ecorl_ma.apps.play.play_in_terminal", press_every_key)
    monkeypatch.setattr("ecorl_ma.apps.play.play_in_window", press_every_key)


@every_page
@pytest.mark.usefixtures("small_studies", "short_teacher_checks", "scripted_keyboard")
def test_examples_run(page, ecorl, tmp_path, monkeypatch, request):
    examples = list(blocks(page.read_text(encoding="utf-8")))
    if page.name not in DRAWS_ITS_REPORT:
        request.getfixturevalue("no_page")
        monkeypatch.setattr("ecorl_ma.study.run.make_clip", lambda *_: None)
    if any(".learn(" in block.text for block in examples):
        request.getfixturevalue("short_sb3_training")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "__main__"}

    for language, text, lines_above in examples:
        if named := FILE_NAME.match(text):
            path = tmp_path / named[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text[named.end() :], encoding="utf-8")
        elif language == "python":
            # Padded, so that a traceback shows the page's own lines.
            exec(compile("\n" * lines_above + text, str(page), "exec"), namespace)
        elif language in ("sh", "console"):
            for arguments in commands(text):
                outcome = ecorl(*arguments)
                assert outcome.code == 0, f"ecorl {shlex.join(arguments)}\n{outcome.err}"


@functools.cache
def benchmarks_flags():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/**/*.py"))
    return set(re.findall(r'"(--[\w-]+)"', source))


def check_fragment(text):
    """Raise unless a command, a flag or a plug-in with its options is one that `ecorl` accepts."""
    words = text.split()
    if words[0] == "ecorl":
        [arguments] = commands(text)
        if arguments and arguments != ["--help"]:
            command = COMMANDS[arguments[0]]
            command.make_parser(typer.Context(command)).parse_args(arguments[1:])
    elif re.match(r"--\w", text):
        for flag in re.findall(r"(?<!\S)--[\w-]+", text):
            assert flag in FLAGS | {"--help"} | benchmarks_flags(), f"there is no {flag}"
    elif len(words) > 1:
        return
    for flag, value in zip(["", *words], words, strict=False):
        name, _, options = value.partition(":")
        if flag == "--validation":
            validation_fields(value)
        elif "=" in options and "…" not in options:
            for kind in KINDS:
                if name in registered(kind):
                    resolve(kind, value)
        if flag[2:] in KINDS and re.fullmatch(r"[a-z\d-]+", name):
            assert name in registered(flag[2:]), f"there is no {flag[2:]} {name}"


@every_page
def test_commands_that_are_not_run_are_accepted(page):
    markdown = page.read_text(encoding="utf-8")
    skipped = "".join(block["text"] for block in BLOCK.finditer(markdown) if block["skip"])
    fragments = [" ".join(["ecorl", *arguments]) for arguments in commands(skipped)]
    for fragment in fragments + INLINE.findall(BLOCK.sub("", markdown)):
        check_fragment(" ".join(fragment.split()) or "blank")


@pytest.mark.parametrize(
    "fragment",
    [
        "ecorl compair",
        "ecorl report DIR --steps 5",
        "ecorl compare --teacher linaer",
        "--max-seed 30",
        "--validation levels=100",
        "auto:gain=2",
    ],
)
def test_a_wrong_fragment_is_noticed(fragment):
    with pytest.raises((AssertionError, InputError, KeyError, typer.TyperException)):
        check_fragment(fragment)


@pytest.mark.usefixtures("small_studies", "no_page")
def test_the_tutorial_runs_and_has_its_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = json.loads((ROOT / "examples" / "tutorial.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    namespace = {"__name__": "__main__"}
    for cell in cells:
        exec(compile("".join(cell["source"]), f"tutorial, {cell['id']}", "exec"), namespace)
    assert (tmp_path / "docked" / "policy.onnx").exists()
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert cells[-1]["outputs"]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\(([^):\s]+)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page_and_the_interface_every_command():
    manual = PAGES[0].read_text(encoding="utf-8").partition("## The manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in manual] == []
    interface = (ROOT / "docs/interface.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `ecorl ([\w-]+)", interface)) == set(COMMANDS)


def test_the_runner_reads_blocks_and_commands_as_a_reader_would():
    page = (
        "```sh\n$ ecorl list \\\n  'a b' | head  # c\nmake test\necorl\n```\n"
        "<!-- not run: it never ends -->\n```sh\necorl teach\n```\n"
        "1. In a list:\n\n   ```python\n   x = 1\n   ```\n"
    )
    script, code = blocks(page)
    assert list(commands(script.text)) == [["list", "a b"], []]
    assert code == Block("python", "x = 1\n", 13)
