"""The manual's pages, and how their blocks run.

`sh` and `python` blocks run as they stand. A block whose first line is `# name.yaml` is saved under that
name, unless it quotes a file of examples/. A `console` block needs a cluster, an account or much CPU.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for pattern in ("*.md", "docs/**/*.md", "examples/*.md")
    for path in sorted(ROOT.glob(pattern))
}
LIVE_TUTORIAL = "docs/tutorials/going-live.md"
QUOTED = re.compile(r"# (examples/\S+)\n(.*)", re.DOTALL)
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [(language, code) for language, code in _BLOCK.findall(PAGES[page]) if language in languages]


def commands(page, *programs):
    """The lines of its `console` blocks that begin with one of these."""
    lines = "".join(code for _, code in blocks(page, "console")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith(programs)]


def copy_examples(folder):
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("ledger*"))


def environment():
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run(folder, code, language="sh"):
    """What it prints."""
    command = ("python", "-c", code) if language == "python" else ("sh", "-ec", code)
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def follow(page, folder):
    """Run its blocks in order. Return what they print, on one line."""
    printed = ""
    for language, code in blocks(page, "sh", "python", "yaml"):
        if QUOTED.match(code):
            continue
        if language == "yaml":
            (folder / re.match(r"# (\S+)", code)[1]).write_text(code)
        else:
            printed += run(folder, code, language)
    return " ".join(printed.split())
