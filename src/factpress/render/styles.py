"""The class and style files that lie in a project, as opposed to TeX's own."""

from __future__ import annotations

import re

from factpress.render.rendering import Rendering

STYLE_ENDINGS = (".sty", ".cls")

_LOADER = re.compile(
    r"\\(documentclass|LoadClass|usepackage|RequirePackage|use\w{0,5}theme)"
    r"\s*(?:\[[^][]*\]\s*)?\{([^{}\\#]+)\}"
)


def local_styles(rendering: Rendering) -> dict[str, str]:
    """The text of each one that a document loads, directly or through another."""
    styles: dict[str, str] = {}
    unread = list(rendering.sources.values())
    while unread:
        for command, names in _LOADER.findall(re.sub(r"(?<!\\)%.*", "", unread.pop())):
            prefix = "beamer" + command.removeprefix("use") if command.endswith("theme") else ""
            ending = ".cls" if command.lower().endswith("class") else ".sty"
            for name in names.split(","):
                if name.strip() == "factpress":  # a build never reads an exported copy
                    continue
                file = rendering.reader.find(rendering.document, prefix + name.strip(), (ending,))
                if file and file not in styles:
                    styles[file] = rendering.reader.text(file) or ""
                    unread.append(styles[file])
    return styles
