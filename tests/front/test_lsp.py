"""The language server, in a process of its own, through a real client."""

import ast
import asyncio
import random
import re

import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pytest_lsp import ClientServerConfig, LanguageClient

from projects import PROGRAMS

pytestmark = pytest.mark.asyncio(loop_scope="module")

WHOLE = lsp.Range(lsp.Position(0, 0), lsp.Position(10_000, 0))
HEAD = "\\documentclass{article}\n\\usepackage{factpress}\n\\begin{document}\n"
TRIAL = """
    "The trial of the drug."
    sites = {"Leeds": 700, "São Paulo": 584}
    cured = Value(float(open("data/cured.txt").read()), "percent(1)", about="Share who recovered")
    return {"n": 1284, "cured": cured, "sites": sites}
"""


def make_client():
    client = pytest_lsp.make_test_lsp_client()
    client.refreshed = asyncio.Event()
    client.feature(lsp.WORKSPACE_INLAY_HINT_REFRESH)(lambda _: client.refreshed.set())
    return client


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    config=ClientServerConfig([str(PROGRAMS / "factpress"), "lsp"], make_client),
)
async def client(lsp_client: LanguageClient):
    capabilities = pytest_lsp.client_capabilities("neovim@v0.11.0")
    answer = await lsp_client.initialize_session(lsp.InitializeParams(capabilities))
    assert answer.capabilities.position_encoding == "utf-16"  # the only one that VS Code has
    yield
    await lsp_client.shutdown_session()


class Buffer:
    """An open file. A place is given as the text that follows it, or as the ‸ that was typed."""

    def __init__(self, client, path):
        self.client, self.uri, self.text = client, path.as_uri(), ""
        self.document = lsp.TextDocumentIdentifier(self.uri)
        client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(self.uri, "latex", 0, ""))
        )

    async def type(self, text):
        """Replace all the text, and wait for its findings."""
        self.text, self.cursor = text.replace("‸", ""), text.find("‸")
        change = lsp.TextDocumentContentChangeWholeDocument(self.text)
        news = lsp.DidChangeTextDocumentParams(
            lsp.VersionedTextDocumentIdentifier(1, self.uri), [change]
        )
        self.client.text_document_did_change(news)
        await self.hints()  # whatever is published after this answer is of the new text
        self.client.diagnostics.pop(self.uri, None)
        self.client.text_document_did_change(news)
        await until(lambda: self.uri in self.client.diagnostics)

    def at(self, following=None):
        before = self.text[: self.text.index(following) if following else self.cursor].split("\n")
        return lsp.Position(len(before) - 1, len(before[-1].encode("utf-16-le")) // 2)

    def marked(self):
        found = self.client.diagnostics[self.uri]
        return {covered(self.text, one.range): one.message for one in found}

    async def hints(self):
        """Each label, by the command's text up to it."""
        found = await self.client.text_document_inlay_hint_async(
            lsp.InlayHintParams(self.document, WHOLE)
        )
        ends = ((self.text[: offset(self.text, hint.position)], hint) for hint in found or ())
        return {re.split(r"\\|<!-- ", before)[-1]: hint.label for before, hint in ends}

    async def completions(self):
        request = lsp.CompletionParams(self.document, self.at())
        found = await self.client.text_document_completion_async(request)
        return {item.label: item for item in found.items} if found else {}

    async def hover(self, following=None):
        request = lsp.HoverParams(self.document, self.at(following))
        found = await self.client.text_document_hover_async(request)
        return found and found.contents.value

    async def definitions(self, following=None):
        request = lsp.DefinitionParams(self.document, self.at(following))
        return await self.client.text_document_definition_async(request)

    async def references(self, following=None):
        request = lsp.ReferenceParams(lsp.ReferenceContext(True), self.document, self.at(following))
        return await self.client.text_document_references_async(request)

    async def actions(self, following=None):
        place = lsp.Range(self.at(following), self.at(following))
        request = lsp.CodeActionParams(self.document, place, lsp.CodeActionContext([]))
        return await self.client.text_document_code_action_async(request) or []

    async def fixed(self, following=None):
        """The text after each quick fix that edits."""
        edits = filter(None, (getattr(one, "edit", None) for one in await self.actions(following)))
        return [self.after(*edit.changes[self.uri]) for edit in edits]

    def after(self, edit):
        start, end = (offset(self.text, at) for at in (edit.range.start, edit.range.end))
        return self.text[:start] + edit.new_text + self.text[end:]


def offset(text, position):
    *above, line = text.split("\n")[: position.line + 1]
    before = line.encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return len("\n".join([*above, before]))


def covered(text, span):
    return text[offset(text, span.start) : offset(text, span.end)]


def paper(body):
    return f"{HEAD}{body}\n\\end{{document}}\n"


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def until_hint(buffer, command, label):
    """The editor asks for hints only when the server tells it to."""
    async with asyncio.timeout(60):
        while (await buffer.hints()).get(command) != label:
            await buffer.client.refreshed.wait()
            buffer.client.refreshed.clear()


@pytest.fixture
def trial(project):
    project.settings(paper='"paper.tex"', talk='"talk.tex.j2"', reply='"reply.md"')
    project.analysis(TRIAL)
    project.write("data/cured.txt", "0.3702")
    project.document(r"Of \val{trial.n}, \val{trial.cured} recovered.")
    project.document(r"All \val{trial.n}.", "talk.tex.j2")
    project.write("reply.md", r"\holds{trial.n > 1000}{Many}.")
    project.build("analysis")
    return project


@pytest.fixture
def edit(client, trial):
    """Opens a file of the project, or another."""
    opened = []

    def open_file(name="paper.tex"):
        opened.append(Buffer(client, trial.root / name))
        return opened[-1]

    yield open_file
    for buffer in opened:
        client.text_document_did_close(lsp.DidCloseTextDocumentParams(buffer.document))


@pytest.mark.quick
async def test_hints_show_values_and_verdicts_in_each_kind_of_file(edit):
    tex, template, markdown = edit(), edit("talk.tex.j2"), edit("reply.md")
    await tex.type(
        paper(
            "𝛼 é \\val{trial.n}\f\u2028 \\holds{trial.cured > 0.5}{Most} % \\val{trial.cured}"
        ).replace("\n", "\r\n")
    )
    assert await tex.hints() == {"val{trial.n}": "1,284", "holds{trial.cured > 0.5}": "✗ false"}
    await template.type(
        paper(r"\BLOCK{for n in trial.sites.values()}\val{n} \holds{n > 600}{large}\BLOCK{endfor}")
    )
    assert await template.hints() == {"val{n}": "700 | 584", "holds{n > 600}": "✗ false in 1 of 2"}
    await markdown.type(
        "\\holds{trial.n > 5}{Many}: \\val{trial.cured} of <!-- val: trial.n -->1,284<!-- /val -->,\n"
        "in Leeds <!-- val: trial.sites.Leeds -->?<!-- /val -->. `\\val{trial.n}`"
    )
    assert await markdown.hints() == {
        "holds{trial.n > 5}": "✓ holds",
        "val{trial.cured}": "37.0%",
        "/val -->": "700",
    }


@pytest.mark.quick
async def test_completion_offers_keys_and_then_filters(edit):
    buffer = edit()

    async def offered(body):
        await buffer.type(paper(body))
        return await buffer.completions()

    assert (await offered(r"\val{tr‸"))["trial"].documentation == "The trial of the drug."
    keys = await offered(r"𝛼 \holds{1 < trial.‸}{Some}")
    assert set(keys) == {"trial.n", "trial.cured", "trial.sites"}
    cured = keys["trial.cured"]
    assert (cured.detail, cured.documentation) == ("37.0%", "Share who recovered")
    assert buffer.after(cured.text_edit) == paper(r"𝛼 \holds{1 < trial.cured}{Some}")
    for typed in ("trial.sites.S‸", "trial.sites['Sã‸']", 'trial["sites"][‸]'):
        site = (await offered(rf"\val{{{typed}}}"))["trial.sites['São Paulo']"]
        assert buffer.after(site.text_edit) == paper(r"\val{trial.sites['São Paulo']}")
    filters = await offered(r"\val{trial.cured|‸}")
    assert filters["digits"].detail == "0.37"
    assert "length" in filters and "trial" not in filters
    assert await offered(r"\val{trial.n} in the trial.‸") == {}


@pytest.mark.quick
async def test_hover_definition_and_references_trace_a_key(trial, edit):
    buffer = edit()
    await buffer.type(
        paper(r"𝛼𝛽 \val{trial.cured}, \holds{trial.n > 5}{many} of \val{trial.n / 2}.")
    )
    said = await buffer.hover(r"\val{trial.cured}")
    for fact in (
        "trial.cured = 37.0%",
        "Share who recovered",
        "0.3702",
        "data/cured.txt",
        "paper.tex:4",
    ):
        assert fact in said
    assert "Holds while trial.n > 5" in await buffer.hover(r"\holds")
    assert "\ntrial.n = 1,284\n" in await buffer.hover("n > 5")
    assert await buffer.hover("many") is None
    (definition,) = await buffer.definitions("cured")
    assert definition.uri == (trial.root / "scripts/trial.py").as_uri()
    assert covered(trial.read("scripts/trial.py"), definition.range) == "def trial():"
    texts = {name: trial.read(name) for name in ("talk.tex.j2", "reply.md")} | {
        "paper.tex": buffer.text
    }
    places = ((one.uri.rpartition("/")[2], one.range) for one in await buffer.references("n > 5"))
    assert {(file, covered(texts[file], span)) for file, span in places} == {
        ("paper.tex", r"\holds{trial.n > 5}{"),
        ("paper.tex", r"\val{trial.n / 2}"),
        ("talk.tex.j2", r"\val{trial.n}"),
        ("reply.md", r"\holds{trial.n > 1000}{"),
    }


@pytest.mark.quick
async def test_mistakes_are_marked_in_unsaved_text_with_their_fixes(edit):
    buffer = edit()
    body = r"𝛼 Of 1,284 patients, é 63.9 left, \val{trial.curd|percent} \holds{trial.n < 5}{few}."
    await buffer.type(paper(body))
    marked = buffer.marked()
    assert set(marked) == {"1,284", "63.9", r"\val{trial.curd|percent}", r"\holds{trial.n < 5}{"}
    assert 'false claim: "few"' in marked[r"\holds{trial.n < 5}{"]
    assert (await buffer.fixed("1,284"))[0] == paper(body.replace("1,284", r"\val{trial.n}"))
    assert await buffer.fixed("63.9") == [paper(body.replace("63.9", r"\typed{}{63.9}"))]
    assert await buffer.fixed("trial.n < 5") == []
    assert await buffer.fixed("curd") == [paper(body.replace("curd", "cured"))]
    await buffer.type(paper(r"\val{trial.n}"))
    assert buffer.marked() == {}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "claim", "sentence"),
    [
        ("paper.tex", r"𝛼 \holds{trial.n < 5}{@} left.", "Few, \\holds{trial.n > 1}{some}\n{say}"),
        ("reply.md", "𝛼 <!-- holds: trial.n < 5 -->@<!-- /holds --> left.", "Few"),
    ],
)
async def test_a_false_claim_is_selected_for_rewording(client, edit, name, claim, sentence):
    buffer = edit(name)
    await buffer.type(paper(claim.replace("@", sentence)))
    (action,) = await buffer.actions("trial.n < 5")
    command = ast.literal_eval(action.command)  # this client makes text of an action's command
    client.shown_documents.clear()
    await client.workspace_execute_command_async(
        lsp.ExecuteCommandParams(command["command"], command["arguments"])
    )
    await until(lambda: client.shown_documents)
    (shown,) = client.shown_documents
    assert (shown.uri, covered(buffer.text, shown.selection)) == (buffer.uri, sentence)
    assert "trial.n = 1284" in client.messages[-1].message


@pytest.mark.quick
async def test_a_mistake_that_the_last_build_saw_in_the_text_goes_once_it_is_mended(trial, edit):
    conflict = "<<<<<<< ours\nThis\n=======\nThat\n>>>>>>> theirs\n"
    trial.write("reply.md", conflict)
    trial.fail("reply")
    buffer = edit("reply.md")
    await buffer.type(conflict)
    assert list(buffer.marked()) == ["<<<<<<< ours"]
    await buffer.type(conflict.replace("=======\n", ""))
    assert buffer.marked() == {}


async def test_changes_on_disk_and_a_build_elsewhere_refresh_everything(client, trial, edit):
    trial.analysis("return trial['n'] // 2", "half", "trial")
    trial.build("analysis")
    buffer, body = edit(), "\\val{half} \\holds{trial.cured < 0.5}{Few}\n\nSee \\ref{lost}."
    await buffer.type(paper(body))
    trial.write("data/cured.txt", "0.61")
    await until_hint(buffer, "val{half}", "642 (out of date)")
    assert "data/cured.txt changed" in await buffer.hover("half")
    trial.write("paper.tex", paper(body))
    trial.write("reply.md", r"\holds{trial.cured < 0.5}{Few}.")
    trial.fail()
    await until_hint(buffer, "holds{trial.cured < 0.5}", "✗ false")
    await until(lambda: r"See \ref{lost}." in buffer.marked())
    closed = (trial.root / "reply.md").as_uri()
    await until(lambda: closed in client.diagnostics)  # each file has a message of its own
    (in_closed_file,) = client.diagnostics[closed]
    assert "false claim" in in_closed_file.message
    await buffer.type(paper("A new line.\n" + body.replace("<", ">")))
    assert list(buffer.marked()) == [r"See \ref{lost}."]
    await buffer.type(paper(body.replace("<", ">").replace("lost", "found")))
    assert buffer.marked() == {}


@pytest.mark.quick
async def test_a_broken_project_says_why_and_recovers(trial, edit):
    buffer = edit()
    await buffer.type(paper(r"\val{trial.n}"))
    for file, broken, complaint in [
        ("data/results/trial.json", '{"values": ', "'trial' has no sound record"),
        ("scripts/trial.py", "import factpress\ndef (", "scripts/trial.py:2: SyntaxError"),
        ("pyproject.toml", "[tool.factpress", "pyproject.toml: not valid TOML"),
    ]:
        sound = trial.read(file)
        trial.write(file, broken)
        await until(lambda text=complaint: text in "".join(buffer.marked().values()))
        assert await buffer.hints() == {}
        trial.write(file, sound)
    await until_hint(buffer, "val{trial.n}", "1,284")
    await until(lambda: not buffer.marked())


@pytest.mark.quick
async def test_files_that_no_build_reads_have_no_findings(trial, edit, tmp_path):
    outside, unlisted = edit(tmp_path / "letter.tex"), edit("new chapter.tex")
    for buffer in (outside, unlisted):
        await buffer.type(r"Some 63.9 of \val{trial.n‸}")
        assert buffer.marked() == {}
    assert (await outside.hints(), await outside.hover(), await outside.completions()) == (
        {},
        None,
        {},
    )
    assert await unlisted.hints() == {"val{trial.n}": "1,284"}


@pytest.mark.quick
async def test_half_typed_input_never_stops_it_and_nothing_is_run_or_written(trial, edit):
    def files():
        paths = trial.root.rglob("*")
        return {
            path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths
        }

    trial.write("refs.bib", "@misc{a, title={A}}")
    trial.commit()
    # Importing the analysis, or running it, would now leave a file.
    trial.write(
        "scripts/trial.py", trial.read("scripts/trial.py") + "open(__file__ + '.ran', 'w')\n"
    )
    before, chance = files(), random.Random(1)
    body = (
        r"𝛼 1,284 \cite{a} \BLOCK{for k, n in trial.sites|items}\val{n|digits(1)}\BLOCK{endfor} "
        r"""\holds{trial.sites['Leeds'] > 5}{\typed{a}{7}} <!-- val: trial.n|at("HEAD") -->?<!-- /val -->"""
    )
    for name in ("paper.tex", "talk.tex.j2", "reply.md"):
        buffer = edit(name)
        for cut in [*chance.sample(range(len(body)), 12), len(body)]:
            await buffer.type(paper(body[:cut] + "‸\n\\bibliography{refs}"))
            buffer.cursor = max(0, buffer.cursor - chance.randrange(4))
            for ask in (
                buffer.completions,
                buffer.hover,
                buffer.definitions,
                buffer.references,
                buffer.fixed,
            ):
                await ask()
    await buffer.type("\\val{trial.\n\nOf \\val{trial.n}")
    assert await buffer.hints() == {"val{trial.n}": "1,284 (out of date)"}
    assert list(buffer.marked()) == ["\\val{trial."]
    assert files() == before
