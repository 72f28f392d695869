"""The manual's examples run. A YAML block whose first line is `# name.yaml` is saved under that name."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from slackwater.policy import POLICIES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_in(folder, *command):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.fixture(scope="module")
def after_the_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    run_in(folder, "slackwater", "demo")
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, after_the_demo, tmp_path):
    shutil.copytree(after_the_demo, tmp_path, dirs_exist_ok=True)
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            run_in(tmp_path, "python", "-c", code)
        elif language == "yaml":
            (tmp_path / re.match(r"# (\S+)", code)[1]).write_text(code)
        else:
            run_in(tmp_path, "sh", "-ec", re.sub(r"(?m)^make .*", "", code))  # `make` is what runs this test


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", POLICIES)
def test_each_policy_has_a_row_with_its_settings(name):
    [row] = re.findall(rf"(?m)^\| `{name}` \|.*", (ROOT / "docs/policies.md").read_text())
    settings = inspect.signature(POLICIES[name]).parameters
    assert set(re.findall(r"`(\w+)[`:]", row.split("|")[3])) == set(settings)
