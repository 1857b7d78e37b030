"""The built pages in Chromium with no network, and a notebook in JupyterLab."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect, sync_playwright

from support.datasets import ROOT

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const root = document.documentElement;
  return [
    ...all("article .math").filter((e) => !e.querySelector("mjx-container"))
      .map((e) => `maths not typeset: ${e.textContent}`),
    ...all("mjx-merror, mjx-mtext[style*='color: red']").map((e) => `bad maths: ${e.outerHTML}`),
    ...all("img").filter((e) => !e.naturalWidth).map((e) => `broken image: ${e.alt}`),
    ...(root.scrollWidth > root.clientWidth ? [`scrolls sideways to ${root.scrollWidth}`] : []),
  ];
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need chromium on the PATH."
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture(params=["small", "real"])
def site(request):
    if request.param == "small":
        return request.getfixturevalue("small_book")[1].html
    assert (ROOT / "_build/html/index.html").exists(), "Run 'python3 run.py book' first."
    return ROOT / "_build/html"


@pytest.fixture
def phone(browser):
    """A narrow page that is refused the network, and the list of what goes wrong in it."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []

    def refuse(route):
        faults.append(f"asks for {route.request.url}")
        route.abort()

    page.route(lambda url: url.startswith("http"), refuse)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    yield page, faults
    page.close()


def test_every_page_works_on_a_phone_with_no_network(site, phone):
    page, faults = phone
    found = {}
    for file in sorted(set(site.rglob("*.html")) - set(site.glob("_static/**/*.html"))):
        page.goto(file.as_uri())
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        page.evaluate("document.querySelectorAll('article details').forEach(e => e.open = true)")
        faults += page.evaluate(FAULTS)
        links = map(urlsplit, page.evaluate("[...document.links].map(link => link.href)"))
        targets = {Path(url2pathname(link.path)) for link in links if link.scheme == "file"}
        faults += [f"broken link: {target}" for target in targets if not target.exists()]
        if faults:
            found[str(file.relative_to(site))] = faults.copy()
            faults.clear()
    assert found == {}


def test_every_slider_changes_its_figure_from_the_keyboard(site, phone):
    page, _ = phone
    moved = 0
    for file in site.glob("chapters/*/*.html"):
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('article details').forEach(e => e.open = true)")
        page.evaluate(
            "document.querySelectorAll('.toggle-hidden').forEach("
            "e => e.classList.remove('toggle-hidden'))"
        )
        for slider in page.locator(".explore input").all():
            picture = slider.locator("xpath=../..").locator("img:visible")
            seen, start = set(), slider.input_value()
            slider.press("Home")
            for stop in json.loads(slider.get_attribute("data-stops")):
                assert slider.get_attribute("aria-valuetext") == stop
                assert f"= {stop}" in picture.get_attribute("alt")
                seen.add(picture.get_attribute("src"))
                slider.press("ArrowRight")
            slider.fill(start)
            assert len(seen) > 1, f"A slider of {file.name} does nothing."
            moved += 1
    assert moved


def test_a_phone_can_open_the_contents_and_search(small_book, phone):
    page, _ = phone
    html = small_book[1].html
    page.goto((html / "bibliography.html").as_uri())
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-docs-nav").get_by_text("How long is a tract?").click(timeout=5000)
    expect(page).to_have_url((html / "chapters/2-tracts/1-lengths.html").as_uri())
    page.goto((html / "search.html").as_uri() + "?q=recombination")
    expect(page.locator("#search-results")).to_contain_text("How long is a tract?")


@pytest.fixture
def lab(small_book, tmp_path):
    """The address, with a place for a notebook's path, of a JupyterLab that serves the book."""
    shutil.copytree(small_book[1].html / "notebooks", tmp_path / "notebooks")
    own = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    command = [sys.executable, "-m", "jupyterlab", str(tmp_path / "notebooks"), *options]
    with subprocess.Popen(command, env=os.environ | own) as server:
        try:
            while not (pages := list(tmp_path.glob("RUNTIME/jpserver-*-open.html"))):
                assert server.poll() is None
                time.sleep(0.2)
            about = json.loads(Path(str(pages[0]).replace("-open.html", ".json")).read_text())
            yield f"{about['url']}lab/tree/{{}}?token={about['token']}"
        finally:
            server.terminate()


def test_a_notebook_runs_in_jupyterlab_and_its_widget_responds(browser, lab):
    page = browser.new_page(viewport={"width": 1200, "height": 4000})
    page.goto(lab.format("2-tracts/1-lengths.ipynb"))
    notebook = page.locator(".jp-Notebook")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
    expect(notebook.locator("mjx-container").first).to_be_visible()
    expect(notebook.get_by_text("Solve")).to_be_hidden()

    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu [data-command='runmenu:run-all']").click()
    expect(notebook).to_contain_text("0.0347 cM against")  # The last cell's output.
    expect(notebook).not_to_contain_text("Text(0.5")
    picture = notebook.locator("img.widget-image")
    expect(picture).to_be_visible()
    before = picture.screenshot(), picture.get_attribute("src")
    notebook.locator(".noUi-handle").press("ArrowRight")
    expect(picture).not_to_have_attribute("src", before[1])
    assert picture.screenshot() != before[0]
