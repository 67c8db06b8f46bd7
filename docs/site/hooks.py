"""MkDocs hooks that add to the site what lies outside docs/.

The manual's links are written for a git host, so some lead to the README, the notebook or a source
file. Each such file becomes a page, and the links to it are redirected. A missing or binary file
gets no page, so the strict build reports the link.
"""

import ast
import json
import logging
import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
HOME, CHANGELOG, TUTORIAL = "README.md", "CHANGELOG.md", "examples/tutorial.ipynb"
PUBLIC_MODULES = (
    "ecorl_ma",
    "ecorl_ma.mdp",
    "ecorl_ma.options",
    "ecorl_ma.plugins",
    "ecorl_ma.experiment",
    "ecorl_ma.conformance",
    "teachers",
    "students",
)
LANGUAGES = {".py": "python", ".toml": "toml", ".cff": "yaml", ".csv": "", ".txt": "", "": ""}
"""The suffixes of the files that can be shown, and how each is highlighted."""
LINK = re.compile(r"""(?:(?<=\]\()|(?<=src="))[^\s:)"#=]+(?=[)"#])""")
"""The path in a relative Markdown link or in an `<img>`."""
INTERVAL = re.compile(r"(\[[-+]?\d+\.\d+,) ([-+]?\d+\.\d+\])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README, the changelog, the tutorial, the API reference and linked source files."""
    pages = {"index.md": _read(ROOT / HOME), "tutorial.md": _notebook(ROOT / TUTORIAL)}
    pages["changelog.md"] = _read(ROOT / CHANGELOG)
    pages |= {f"api/{module}.md": f"# `{module}`\n\n::: {module}\n" for module in PUBLIC_MODULES}
    written = {file.src_uri: file.content_string for file in files.documentation_pages()}
    for page, markdown in (written | pages).items():
        for link in LINK.findall(markdown):
            path = _linked_path(page, link)
            target, file = _site_path(path), ROOT / path
            if target.startswith("source/") and file.suffix in LANGUAGES and file.exists():
                pages[target] = _listing(file)
    for page, markdown in pages.items():
        files.append(File.generated(config, page, content=markdown))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Redirect each link to the page that stands for its target, and keep intervals on one line."""
    name = page.file.src_uri
    if "/" in name:  # generated above, with no links of this kind
        return markdown
    markdown = re.sub(r"(?m)^\|.*", lambda row: INTERVAL.sub("\\1\u00a0\\2", row[0]), markdown)
    return LINK.sub(lambda link: _site_path(_linked_path(name, link[0])), markdown)


def on_page_content(html: str, page: Page, **_: object) -> None:
    """Warn of public names with no docstring, which the API reference would silently leave out."""
    if page.file.src_uri.startswith("api/"):
        module = page.file.name
        source = _read(ROOT / _init_file(module))
        for name in ast.literal_eval(re.findall(r"(?ms)^__all__ = (.*?\])", source)[0]):
            if f'id="{module}.{name}"' not in html:
                logging.getLogger("mkdocs").warning(f"{module}.{name} has no docstring")


def _init_file(module: str) -> str:
    return f"{module.replace('.', '/')}/__init__.py"


def _linked_path(page: str, link: str) -> str:
    """The target of `link`, from the repository's root."""
    folder = {"index.md": ".", "changelog.md": ".", "tutorial.md": "examples"}.get(page, "docs")
    return posixpath.normpath(f"{folder}/{link}")


def _site_path(path: str) -> str:
    """Where the site shows the repository's file or folder `path`."""
    special = {HOME: "index.md", CHANGELOG: "changelog.md", TUTORIAL: "tutorial.md"}
    special |= {_init_file(module): f"api/{module}.md" for module in PUBLIC_MODULES}
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return special.get(path, f"source/{path}.md")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _notebook(path: Path) -> str:
    parts = []
    for cell in json.loads(_read(path))["cells"]:
        text = "".join(cell["source"])
        parts.append(_fenced(text, "python") if cell["cell_type"] == "code" else text)
        parts += map(_output, cell.get("outputs", ()))
    title, _, body = "\n\n".join(parts).partition("\n")
    return f"{title}\n\nTo run this page yourself, open the notebook `{TUTORIAL}`.\n{body}"


def _output(output: dict[str, Any]) -> str:
    """What a cell printed or showed, in the richest form that the notebook has."""
    forms = {kind: "".join(lines) for kind, lines in output.get("data", {}).items()}
    if "image/png" in forms:
        return (
            f'<img src="data:image/png;base64,{forms["image/png"]}" alt="The figure" width="520">'
        )
    if "text/html" in forms:  # the theme styles only tables that have no class
        return re.sub(r"<table[^>]*>", "<table>", forms["text/html"])
    return _fenced(forms.get("text/plain") or "".join(output["text"]), "text")


def _listing(path: Path) -> str:
    """A page that shows a file, or the Python files in a folder."""
    parts = ["---\nsearch:\n  exclude: true\n---", f"# {path.relative_to(ROOT).as_posix()}"]
    for file in sorted(path.glob("[!_]*.py")) if path.is_dir() else [path]:
        if path.is_dir():
            parts.append(f"## {file.name}")
        parts.append(_fenced(_read(file), LANGUAGES[file.suffix]))
    return "\n\n".join(parts)


def _fenced(code: str, language: str) -> str:
    return f"````{language}\n{code.rstrip()}\n````"
