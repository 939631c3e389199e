"""The server, on pygls: the open files and their projects, and when the editor is told what."""

import asyncio
import os
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method
from pygls.uris import to_fs_path

from factpress.base.diagnostics import Diagnostic, Failure
from factpress.base.settings import Project, find_project
from factpress.front.lsp.completion import completions
from factpress.front.lsp.findings import REWORD, Finding, files_with_findings, findings, quick_fixes
from factpress.front.lsp.tracing import definitions, hints, hover, references
from factpress.front.lsp.workspace import Span, View, Workspace
from factpress.front.watch.changes import FolderWatcher

# Seconds of quiet before an edited file is checked, and before all the others are.
_TYPING, _RESTING = 0.005, 0.4


class _Protocol(LanguageServerProtocol):
    @lsp_method(lsp.INITIALIZE)
    def lsp_initialize(self, params: lsp.InitializeParams) -> Generator[Any, Any, Any]:
        """Count positions in UTF-16, which every editor can, whatever this one prefers."""
        params.capabilities.general = None
        return (yield from super().lsp_initialize(params))


class Server(LanguageServer):
    def __init__(self) -> None:
        whole = lsp.TextDocumentSyncKind.Full
        super().__init__("factpress", version("factpress"), whole, protocol_cls=_Protocol)
        self.loop: asyncio.AbstractEventLoop
        self.timers: dict[object, asyncio.TimerHandle] = {}
        self.watcher = FolderWatcher(self.noticed)
        self.buffers: dict[Path, bytes] = {}
        self.addresses: dict[Path, str] = {}  # the editor's own, which may lead through links
        self.marked: set[Path] = set()  # files in which the editor shows findings
        self.projects: dict[Path, Project | None] = {}  # by the folder of a file
        self.workspaces: dict[Path, Workspace] = {}  # by root

    def workspace_of(self, path: Path) -> Workspace | None:
        """Of the project that a file lies in, if any. A mistake in that raises `Failure`."""
        if path.parent not in self.projects:
            self.projects[path.parent] = find_project(path.parent)
        if not (project := self.projects[path.parent]):
            return None
        if project.root not in self.workspaces:
            # Every build ends by writing its ledger in build/.
            folders = {project.build, *(folder for folder, _ in project.walk())}
            folders = set(filter(Path.is_dir, folders | self.watcher.folders))
            if folders != self.watcher.folders:
                self.watcher.follow(folders)
            self.workspaces[project.root] = Workspace(project, self.buffers_in(project))
        return self.workspaces[project.root]

    def buffers_in(self, project: Project) -> dict[str, bytes]:
        return {project.relative(path): content for path, content in self.buffers.items()}

    def edited(self, address: str, text: str | None) -> None:
        """None closes the file."""
        self.loop = asyncio.get_running_loop()
        if not (path := _path(address)):
            return
        self.addresses[path] = address
        if text is None:
            self.buffers.pop(path, None)
        else:
            self.buffers[path] = text.encode(errors="replace")
        for workspace in self.workspaces.values():
            workspace.edit(workspace.project.relative(path), self.buffers_in(workspace.project))
        self.later(_TYPING, self.publish_edited, path)
        self.later(_RESTING, self.publish_all)

    def noticed(self, paths: set[Path]) -> None:
        """Called on the watcher's thread. Saving an open file changes nothing here."""
        if paths.difference(self.buffers):
            self.loop.call_soon_threadsafe(self.forget_disk)

    def forget_disk(self) -> None:
        self.projects.clear()
        self.workspaces.clear()
        try:
            self.watcher.take(wait=False)
        except OSError:  # a folder went as it was about to be watched, so start again
            self.watcher.folders = frozenset()
        self.later(_RESTING, self.publish_all)

    def later(self, seconds: float, work: Callable[..., None], *arguments: object) -> None:
        """Asking again for the same work puts it off."""
        if earlier := self.timers.get((work, arguments)):
            earlier.cancel()
        self.timers[work, arguments] = self.loop.call_later(seconds, work, *arguments)

    def publish_edited(self, path: Path) -> None:
        self.publish(path)
        self.later(_RESTING, self.publish_all)  # from now, since a slow check is no rest

    def publish_all(self) -> None:
        paths = {*self.buffers, *self.marked}
        for path in [*paths]:
            with suppress(Failure, OSError):  # which `publish` reports
                if workspace := self.workspace_of(path):
                    files = files_with_findings(workspace)
                    paths |= {(workspace.project.root / file).resolve() for file in files}
        for path in sorted(paths):
            self.publish(path)
        client = self.client_capabilities.workspace
        if client and client.inlay_hint and client.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)

    def publish(self, path: Path) -> None:
        found: list[Finding] = []
        try:
            if workspace := self.workspace_of(path):
                found = list(findings(workspace, workspace.project.relative(path)))
        except (Failure, OSError) as error:
            why = Diagnostic(None, None, f"no values can be shown: {error}", warning=True)
            found = [Finding(Span("", "", 0, 0), why)] if path in self.buffers else []
        (self.marked.add if found else self.marked.discard)(path)
        news = lsp.PublishDiagnosticsParams(self.address(path), [x.for_editor() for x in found])
        self.text_document_publish_diagnostics(news)

    def address(self, path: Path) -> str:
        return self.addresses.get(path, path.as_uri())

    def answer(self, feature: Callable[[View, Any], Any], request: Any) -> Any:
        """None outside a project, and in one with a mistake that `publish` has reported."""
        with suppress(Failure, OSError):
            path = _path(request.text_document.uri)
            if path and (workspace := self.workspace_of(path)):
                return feature(workspace.view(workspace.project.relative(path)), request)
        return None

    def locate(
        self, find: Callable[[View, lsp.Position], Iterable[Span]], view: View, request: Any
    ) -> list[lsp.Location]:
        root, spans = view.workspace.project.root, dict.fromkeys(find(view, request.position))
        return [lsp.Location(self.address((root / one.file).resolve()), one.range) for one in spans]


def _path(address: str) -> Path | None:
    name = to_fs_path(address) if address.startswith("file:") else None
    return Path(name).resolve() if name else None


def serve() -> None:
    """Answer an editor on standard input and output, until it says to stop."""
    server = Server()

    def offer(method: str, feature: Callable[[View, Any], Any], options: object = None) -> None:
        server.feature(method, options)(partial(server.answer, feature))

    offer(lsp.TEXT_DOCUMENT_INLAY_HINT, hints)
    offer(lsp.TEXT_DOCUMENT_COMPLETION, completions, lsp.CompletionOptions(list("{.|[")))
    offer(lsp.TEXT_DOCUMENT_HOVER, hover)
    offer(lsp.TEXT_DOCUMENT_DEFINITION, partial(server.locate, definitions))
    offer(lsp.TEXT_DOCUMENT_REFERENCES, partial(server.locate, references))
    offer(lsp.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)

    @server.command(REWORD)
    def reword(address: str, sentence: lsp.Range, message: str) -> None:
        server.window_show_message(lsp.ShowMessageParams(lsp.MessageType.Info, message))
        selecting = lsp.ShowDocumentParams(address, take_focus=True, selection=sentence)
        server.window_show_document(selecting)

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def opened(news: lsp.DidOpenTextDocumentParams) -> None:
        server.edited(news.text_document.uri, news.text_document.text)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def changed(news: lsp.DidChangeTextDocumentParams) -> None:
        server.edited(news.text_document.uri, news.content_changes[-1].text)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def closed(news: lsp.DidCloseTextDocumentParams) -> None:
        server.edited(news.text_document.uri, None)

    with closing(server.watcher):
        server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))  # pygls closes it
