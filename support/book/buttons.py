"""A Sphinx extension that points each chapter's download and Binder buttons at its notebook."""

import os
from typing import Any

from sphinx.application import Sphinx


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension, to run after the theme has added its own buttons."""
    app.connect("html-page-context", _add_buttons, priority=900)
    return {"parallel_read_safe": True}


def _add_buttons(app: Sphinx, page: str, _: str, context: dict[str, Any], __: object) -> None:
    if not page.startswith("chapters/"):
        return
    notebook = f"notebooks/{page.removeprefix('chapters/')}.ipynb"
    links = [("Download this chapter as a notebook", "download", context["pathto"](notebook, 1))]
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        binder = f"https://mybinder.org/v2/gh/{repository}/HEAD?urlpath=lab/tree/{notebook}"
        links.append(("Run this chapter in Binder", "rocket", binder))
    context["header_buttons"][:0] = [
        {"type": "link", "url": url, "tooltip": tip, "icon": f"fas fa-{icon}", "label": icon}
        for tip, icon, url in links
    ]
