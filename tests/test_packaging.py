import re
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from support import io, tracts
from support.book.chapters import find_chapters
from support.datasets import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def test_the_lock_pins_every_dependency_and_names_no_place():
    lines = re.findall(r"(?m)^[^#\s].*", (ROOT / "requirements.lock").read_text())
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]*)?", line) for line in lines)
    pins = [line.split(" ;")[0].split("==") for line in lines]
    for wanted in map(Requirement, sum(EXTRAS.values(), PROJECT["dependencies"])):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} is not in the lock"
        assert all(version in wanted.specifier for version in versions), wanted


def test_the_conda_environment_is_in_step_with_pyproject():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    python, slim, *libraries, _, from_pip = environment["dependencies"]
    assert python.removeprefix("python=") in SpecifierSet(PROJECT["requires-python"])
    assert slim.startswith("slim")
    assert from_pip == {"pip": ["--editable .[book]"]}
    on_pypi = {library.replace("matplotlib-base", "matplotlib") for library in libraries}
    assert on_pypi <= {*PROJECT["dependencies"], *EXTRAS["book"]}


def test_the_citation_has_the_packages_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == PROJECT["version"]


def test_help_loads_no_slow_library():
    command = [sys.executable, "-X", "importtime", "-c", "from support.cli import main; main()"]
    result = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"(?m)\| +(\w+)", result.stderr))
    assert "typer" in loaded
    assert not loaded & {"numba", "matplotlib", "tskit", "msprime", "bioframe", "pandas"}


def test_run_py_explains_an_unknown_task():
    result = subprocess.run([sys.executable, ROOT / "run.py", "bok"], capture_output=True)
    assert result.returncode == 2
    assert b"python3 run.py book" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_builds_a_chapter_and_calls_tracts_outside_the_checkout(way, tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    uv, place = find_uv_bin(), f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run(uv, "build", "--quiet", "--python", sys.executable, "--out-dir", "dist", ROOT)
        (place,) = (wheel.as_uri() for wheel in tmp_path.glob("dist/*.whl"))
    run(uv, "venv", "--quiet", "--python", sys.executable, "env")
    lock, package = ROOT / "requirements.lock", f"archaic-genomics[book] @ {place}"
    run(uv, "pip", "install", "--quiet", "--python", "env", "-c", lock, package)

    archaic, chapter = "env/bin/archaic", find_chapters(ROOT)[0].name
    run(archaic, "book", "build", "--strict", chapter)
    run(archaic, "book", "copy", "course", chapter, "--without-solutions")
    assert "# Your answer" in (tmp_path / f"course/{chapter}.ipynb").read_text()

    run(archaic, "tracts", "simulate", "--length", "10000000", "--outgroup", "20", "--out", "sim")
    files = ["sim/genotypes.vcf.gz", "--samples", "sim/samples.tsv", "--out", "tracts.bed"]
    roles = ["--target", "Eurasian", "--outgroup", "African", "--archaic", "Neanderthal"]
    run(archaic, "tracts", "call", *files, *roles)
    called, true = (io.read_bed(tmp_path / name) for name in ("tracts.bed", "sim/truth.bed"))
    assert tracts.score(called, true).f1 > 0.7
