"""`factpress watch`: rebuild on every save."""

import argparse
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from factpress.base.diagnostics import Diagnostic
from factpress.base.settings import load_project
from factpress.front.cli.printing import Console, print_diagnostics
from factpress.front.watch.preview import WatchListener
from factpress.front.watch.session import watch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("document", nargs="?", metavar="DOCUMENT", help="(default: all of them)")


class _Console(Console, WatchListener):
    _without_data: Mapping[str, str] | None = None

    def finished(
        self, *, ran: list[str], failed: list[str], without_data: Mapping[str, str]
    ) -> None:
        """Say only what is new: results are looked at again after every change to them."""
        news = without_data if without_data != self._without_data else {}
        self._without_data = without_data
        super().finished(ran=ran or ["watch"], failed=[], without_data=news)

    def shown(self, pdf: Path, pages: range | None, seconds: float) -> None:
        if pages is None:
            part = "all pages"
        else:
            part = f"pages {pages[0] + 1}-{pages.stop}" if len(pages) > 1 else f"page {pages.stop}"
        self.say(f"{os.path.relpath(pdf)}: {part} in {seconds:.2f} s")

    def found(self, diagnostics: list[Diagnostic]) -> None:
        """Those of analyses and figures come again, all together, in `judged` or `halted`."""

    def judged(self, diagnostics: list[Diagnostic]) -> None:
        print_diagnostics(diagnostics)

    def halted(self, diagnostics: list[Diagnostic]) -> None:
        print_diagnostics(diagnostics)
        self.say("Not updated. Waiting for the next save.")


def run(arguments: argparse.Namespace) -> int:
    project, console = load_project(), _Console()
    os.chdir(project.root)
    for ending in (signal.SIGINT, signal.SIGTERM):  # a shell's background job ignores the first
        signal.signal(ending, signal.default_int_handler)
    with suppress(KeyboardInterrupt):  # the way to end it, and no failure
        watch(project, arguments.document, console)
    return 0
