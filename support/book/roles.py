"""A Sphinx extension that lets screen readers read the lists of references as lists."""

from typing import Any

from sphinx.application import Sphinx


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("html-page-context", _mend_roles)
    return {"parallel_read_safe": True}


def _mend_roles(app: Sphinx, page: str, _: str, context: dict[str, Any], __: object) -> None:
    if "body" in context:  # docutils writes a role that ARIA has withdrawn.
        context["body"] = context["body"].replace('role="doc-biblioentry"', 'role="listitem"')
