import re
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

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
    assert python.startswith(f"python{PROJECT['requires-python']}")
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
def test_a_wheel_builds_a_chapter_outside_the_checkout(tmp_path):
    def run(*command):
        subprocess.run(command, cwd=tmp_path, check=True)

    uv = find_uv_bin()
    run(uv, "build", "--quiet", "--python", sys.executable, "--out-dir", "dist", ROOT)
    (wheel,) = tmp_path.glob("dist/*.whl")
    run(uv, "venv", "--quiet", "--python", sys.executable, "env")
    lock = ROOT / "requirements.lock"
    run(uv, "pip", "install", "--quiet", "--python", "env", "-c", lock, f"{wheel}[book]")
    chapter = find_chapters(ROOT)[0].name
    run("env/bin/archaic", "book", "build", "--strict", chapter)
    assert (tmp_path / f"_build/selection/notebooks/{chapter}.ipynb").is_file()
