"""MkDocs hooks. Pages link to files outside docs/ by their place in the repository; each becomes a page."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
OUTSIDE = "repository/"
ALWAYS = ["CHANGELOG.md"]  # in the navigation, though no page links to it
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#]+")


def on_files(files, config):
    pending = ALWAYS + [f"docs/{page.src_uri}" for page in files.documentation_pages()]
    seen = set()
    while pending:
        path = pending.pop()
        if path in seen or not (ROOT / path).is_file():  # MkDocs reports a broken link
            continue
        seen.add(path)
        if not path.startswith("docs/"):
            files.append(File.generated(config, in_site(path), content=as_markdown(path)))
        if path.endswith(".md"):
            pending += [resolve(link, path) for link in LINK.findall(as_markdown(path))]
    return files


def on_page_markdown(markdown, page, **_):
    here = page.file.src_uri
    path = here.removeprefix(OUTSIDE).removesuffix(".md") if here.startswith(OUTSIDE) else f"docs/{here}"
    if not path.endswith(".md"):
        return markdown
    folder = posixpath.dirname(here) or "."
    return LINK.sub(lambda link: posixpath.relpath(in_site(resolve(link[0], path)), folder), markdown)


def resolve(link, path):
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link))


def in_site(path):
    return path.removeprefix("docs/") if path.startswith("docs/") else f"{OUTSIDE}{path}.md"


def as_markdown(path):
    text = (ROOT / path).read_text("utf-8")
    return text if path.endswith(".md") else f"# `{path}`\n\n````{Path(path).suffix[1:]}\n{text}\n````\n"
