"""The page in a real Chromium, against the real command."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from teach_helpers import TASK, arguments, curve_of, process, run_alone, stored

PATIENCE_MS = 120_000
OPTIONS = {"eval_every": 50, "task": f"{TASK},recall=false"}

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def served(browser, tmp_path):
    """A tab at the first question, and the process. No request may leave the printed address."""
    with process(*arguments(tmp_path / "taught", **OPTIONS)) as running:
        address = next(line.strip() for line in running.stdout if "http://" in line)
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
        with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
            context.set_default_timeout(PATIENCE_MS)
            requests, errors = [], []
            context.on("request", lambda request: requests.append(request.url))
            context.on("weberror", lambda error: errors.append(error.error))
            page = context.new_page()
            page.goto(address)
            await_turn(page, 1)
            yield page, running
    assert errors == []
    assert all(url.startswith((address.partition("?")[0], "data:")) for url in requests)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_role("textbox", name=name)


def await_turn(page, number):
    expect(page.get_by_role("heading", name=f"Your turn: decision {number}")).to_be_visible()
    expect(page.locator("#train")).to_be_enabled()


def decide(page, number, distance, lessons):
    await_turn(page, number)
    field(page, "spawn distance").fill(str(distance))
    field(page, "Lessons").fill(str(lessons))
    button(page, "Train").click()


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"the Tab key never reaches {target}")


def test_three_decisions_a_reload_and_going_back_replay_exactly(served, tmp_path):
    page, running = served
    decide(page, 1, distance=2, lessons=4)
    decide(page, 2, distance=6, lessons=3)
    expect(page.get_by_role("row")).to_have_count(3)
    page.reload()
    decide(page, 3, distance=4, lessons=5)
    expect(page.get_by_role("heading", name="Finished")).to_be_visible()
    button(page, "Go back to decision 2").click()
    await_turn(page, 2)
    expect(field(page, "spawn distance")).to_have_value("6")
    decide(page, 2, distance=3, lessons=8)
    expect(page.get_by_role("heading", name="Finished")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("^Branch"))).to_have_count(2)
    expect(page.get_by_role("img", name="The student in")).to_have_count(2)
    points = page.locator("polyline.own").get_attribute("points").split()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the CSV").click()
    download.value.save_as(tmp_path / "mine.csv")
    button(page, "Save and quit").click()
    expect(page.get_by_text("ecorl teach has stopped")).to_be_visible()
    assert running.wait() == 0

    assert (tmp_path / "mine.csv").read_text().endswith("0,2,0.05,person\n200,3,0.05,person\n")
    files = [tmp_path / "taught" / "branch-1.csv", tmp_path / "mine.csv"]
    replayed = [
        curve_of(run_alone(tmp_path / file.stem, teacher=f"schedule:file={file}", **OPTIONS))
        for file in files
    ]
    taught = [list(map(tuple, b["curve"])) for b in stored(tmp_path / "taught")["branches"]]
    assert taught == replayed
    assert taught[0][:5] == taught[1][:5] and taught[0] != taught[1]
    assert len(points) == len(replayed[1]) == 13


def test_keyboard_labels_bad_values_double_clicks_and_a_second_tab(served, tmp_path):
    page, _ = served

    def decisions():
        return stored(tmp_path / "taught")["branches"][0]["decisions"]

    unlabelled = """[...document.querySelectorAll("input, select")]
        .filter((control) => !control.labels.length && !control.ariaLabel).map(({ id }) => id)"""
    assert page.evaluate(unlabelled) == []

    # From the keyboard alone: the slider moves the preview, and a bad value is named.
    expect(page.locator("#preview")).to_be_visible()
    tab_to(page, page.get_by_role("slider", name="spawn distance"))
    assert "100%" not in page.locator("#reach").inner_text()
    page.keyboard.press("End")
    expect(page.locator("#reach")).to_contain_text("100%")
    tab_to(page, field(page, "dynamics"))
    page.keyboard.type("7\n")
    expect(field(page, "dynamics")).to_have_accessible_description(re.compile("the nearest is 1"))
    expect(field(page, "dynamics")).to_be_focused()
    assert decisions() == []
    await_turn(page, 1)
    page.keyboard.press("Backspace")
    page.keyboard.type("0.5\n\n")
    await_turn(page, 2)
    assert [d["settings"] for d in decisions()] == [[[0, {"spawn_distance": 6, "dynamics": 0.5}]]]

    # A second tab that has not heard the news yet.
    other = page.context.new_page()
    other.goto(page.url)
    await_turn(other, 2)
    old = other.request.get(page.url.replace("/?", "/state?")).json()
    other.route("**/state?*", lambda route: route.fulfill(json=old))
    button(page, "Train").dblclick(delay=100)
    await_turn(page, 3)
    button(other, "Train").click()
    expect(other.get_by_text("already been answered")).to_be_visible()
    other.close()
    assert len(decisions()) == 2

    # What is typed while the server is slow to answer is for the next decision.
    waiting = []
    page.route("**/decide?*", lambda route: waiting.append(route), times=1)
    button(page, "Train").click()
    field(page, "dynamics").fill("0.3")
    waiting[0].continue_()
    await_turn(page, 4)
    expect(field(page, "dynamics")).to_have_value("0.3", timeout=1)

    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_label("Hand over to a program").check()
    page.get_by_label("Program teacher").select_option("linear")
    button(page, "All 9 that are left").click()
    button(page, "Hand over").click()
    expect(
        page.get_by_role("cell", name="9 lessons by linear: spawn distance 2 → 6, dynamics 0.3")
    ).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
