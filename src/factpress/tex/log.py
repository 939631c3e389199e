"""Read TeX's log and .aux files, and place what the log says in the author's files."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from factpress.base.diagnostics import Diagnostic
from factpress.base.files import decode_output, text_or_empty
from factpress.tex.engines import how_to_install
from factpress.tex.output import RULER
from factpress.tex.stage import Stage
from factpress.tex.workspace import LONGEST_LOG_LINE, Workspace

_ERROR = re.compile(r"(?:(?P<file>[^\s:()][^:]*\.\w+):(?P<line>\d+):|!) ?(?P<message>.+)")
_CONTEXT = re.compile(r"l\.\d+ |<\*> ")  # where TeX was reading; every true error shows it
_GAVE_UP = re.compile(
    r"(?:! |.*:\d+: )? *(?:Emergency stop|==> Fatal error occurred|TeX capacity exceeded)"
    r"|\(That makes 100 errors"
)
_ENDS_ERROR = re.compile(f"{_CONTEXT.pattern}|{_GAVE_UP.pattern}")
_NEEDS_SHELL = re.compile(r"Package \w+ Error: .*shell.escape")
_MARK = re.compile(r"factpress-mark: ([\w.]+) (\d+)")  # a parser such as pgfmath's may garble one
_COMMAND = re.compile(r"runsystem\((.*)\)\.\.\.|\(epstopdf\) +Command: <(.*)>")
_FONT_FILE = re.compile(r"^ -> (.+\.(?:otf|tt[fc]))$|<(\.[^<>]+\.(?:otf|tt[fc]))>", re.I)
_EMBEDDED = re.compile(r"LaTeX \w+: Writing (?:or overwriting )?file `(?:\./)?(.+)'")
_UNICODE_HINT = 'write it as a command, use \\DeclareUnicodeCharacter, or set `engine = "xelatex"`'
_PATH_HINT = "paths are relative to the main file; a @figure goes by its function's name"
_LONGEST_ERROR = 80  # lines
_MOST_BEFORE_FATAL = 3  # errors shown beside the one that stopped TeX
_WARNING = re.compile(r"(?:LaTeX|Package \w+|Class \w+) Warning: |Overfull \\|Missing character: ")
_LINE = re.compile(r"(?:on input line|at lines?) (\d+)")
_MISSING_GLYPH = re.compile(r"Missing character: There is no (.+) in font \[?([^]:!\n]+)")
_MISSING_FILE = re.compile(r"(?:File(?= `[^']+' not found)|I can't find file) `([^']+)'")
# A line that starts like this is never the rest of a wrapped one.
_FRESH_LINE = re.compile(
    rb"factpress-[a-z]+(: |$)|Document Class: |! |l\.\d+ |\.\.?/\S+:\d+: |"
    + _WARNING.pattern.encode()
)


class Message(NamedTuple):
    text: str
    file: str  # as TeX names it
    line: int | None
    context: str = ""  # what TeX had just read

    @property
    def wording(self) -> str:
        """For comparing two runs, whose files and lines may differ."""
        return re.sub(r"(?<=line )\d+", "", self.text)


@dataclass
class Log:
    errors: list[Message] = field(default_factory=list)
    gave_up: bool = False  # TeX did not reach the document's end
    warnings: list[Message] = field(default_factory=list)
    unevaluated: list[Message] = field(default_factory=list)  # our commands, met by TeX itself
    marks: dict[str, list[int]] = field(default_factory=dict)  # the pages of each, by its name
    pictures: dict[str, Message] = field(default_factory=dict)  # their files, by their marks
    is_beamer: bool = False
    language: str = ""  # the main one, as babel or polyglossia names it
    commands: list[str] = field(default_factory=list)  # that the document ran, or tried to
    fonts: list[str] = field(default_factory=list)  # files that XeTeX's recorder leaves out
    embedded: list[str] = field(default_factory=list)  # files written by `filecontents`

    def missing_glyphs(self) -> Iterator[tuple[str, str, Message]]:
        """Each character that its font lacks, as TeX shows it, with the font and the message."""
        for message in (*self.warnings, *self.errors):
            if found := _MISSING_GLYPH.match(message.text):
                yield found[1], found[2], message

    @property
    def error_counts(self) -> Counter[str]:
        return Counter(error.wording for error in self.errors)


def whole_aux(folder: Path, name: str) -> str:
    """The text of an .aux file, with those that it includes in their places."""
    text = text_or_empty(folder / name)
    return re.sub(r"(?m)^\\@input\{(.*)\}", lambda included: whole_aux(folder, included[1]), text)


def parse_log(content: bytes) -> Log:
    lines = list(map(decode_output, _unwrapped(content)))  # TeX prints in each font's encoding
    log, files = Log(), [""]  # the stack of open files
    for place, line in enumerate(lines):
        kind, _, rest = line.partition(": ")
        if kind == "factpress-enter":
            files.append(rest)
        elif kind == "factpress-leave":
            files = files[:-1] or [""]
        elif mark := _MARK.fullmatch(line):
            log.marks[mark[1]] = sorted({*log.marks.get(mark[1], []), int(mark[2])})
        elif kind == "factpress-picture":
            count, number, name = rest.split(" ", 2)
            log.pictures[f"picture.{count}"] = Message(name.strip('"'), files[-1], int(number))
        elif kind == "factpress-unevaluated":
            number, command = rest.split()
            log.unevaluated.append(Message(command, files[-1], int(number)))
        elif kind == "factpress-language":
            log.language = rest
        elif kind == "Document Class":
            log.is_beamer |= rest.startswith("beamer")
        elif run := _COMMAND.match(line):
            log.commands.append(run[1] or run[2])
        elif font := _FONT_FILE.search(line):
            log.fonts.append(font[1] or font[2])
        elif embedded := _EMBEDDED.match(line):
            log.embedded.append(embedded[1])
        elif _WARNING.match(line):
            text = _with_continuation(lines, place)
            found = _LINE.search(text)
            log.warnings.append(Message(text, files[-1], int(found[1]) if found else None))
        elif error := _error_at(lines, place, files[-1]):
            is_echo = log.errors and _GAVE_UP.match(line) and "capacity" not in line
            if not is_echo:
                log.errors.append(error)
    # A package that asks for shell escape goes on to fail at each use, which would bury the cause.
    if cause := next((error for error in log.errors if _NEEDS_SHELL.match(error.text)), None):
        package = cause.text.partition(":")[0]
        log.errors = [x for x in log.errors if x is cause or not x.text.startswith(package)]
    log.gave_up = any(map(_GAVE_UP.match, lines[-_LONGEST_ERROR:]))
    return log


def _unwrapped(content: bytes) -> list[bytes]:
    """The log's lines, joined again where TeX wrapped them, as MiKTeX does after 79 bytes."""
    physical = re.split(rb"\r?\n", content)
    echo = next((line for line in physical if line.startswith(b"**")), b"")
    width = len(echo) if echo and RULER.encode() not in echo else LONGEST_LOG_LINE
    lines = physical[:1]
    for previous, line in pairwise(physical):
        if len(previous) == width and not _FRESH_LINE.match(line):
            lines[-1] += line
        else:
            lines.append(line)
    return lines


def _with_continuation(lines: list[str], place: int) -> str:
    parts = [lines[place]]
    for line in lines[place + 1 : place + 10]:
        if not (more := re.match(r"(?:\(\w+\)|\s{10})\s+(.*)", line)):
            break
        parts.append(more[1])
    return " ".join(part.strip() for part in parts).strip()


def _error_at(lines: list[str], place: int, open_file: str) -> Message | None:
    """A document's own text can look like an error, but TeX does not follow that with a context."""
    if not (error := _ERROR.match(lines[place])) or _CONTEXT.match(lines[place]):
        return None
    following = lines[place + 1 : place + _LONGEST_ERROR]
    ending = next((x for x in following if _ENDS_ERROR.match(x) or _ERROR.match(x)), "")
    if not _ENDS_ERROR.match(ending):
        return None
    text = _with_continuation(lines, place)[error.start("message") :]
    number = re.search(r"^l\.(\d+)", "\n".join(following), re.M)
    line = error["line"] or (number and number[1])
    # TeX shows what it was reading, innermost first. A bare label such as <argument> is skipped.
    context = next((line for line in following if re.match(r"(?!<[^>]*> *$)\S", line)), "")
    return Message(text, error["file"] or open_file, int(line) if line else None, context.strip())


def place_message(
    message: Message, workspace: Workspace, stage: Stage, near: str = ""
) -> tuple[str, int | None]:
    """The author's file and line for what TeX said."""
    name = message.file.removeprefix(workspace.argument(workspace.source) + "/")
    if place := stage.locate(name, message.line or 1, near):
        return place[0], place[1] if message.line else None
    for folder in workspace.search_path[2:]:  # a class or style of their own
        path = (folder / name).resolve()
        if path.is_file() and workspace.project.is_authors(path):
            return workspace.project.relative(path), message.line
    return workspace.document.main, None


def explain_stop(log: Log, workspace: Workspace, stage: Stage) -> list[Diagnostic]:
    """Why there is no PDF: the last error, and the first ones, which may have led to it."""
    nothing = Message(f"{workspace.engine.program} made no pages", "", None)
    errors = [*log.errors[:_MOST_BEFORE_FATAL], *log.errors[-1:]] or [nothing]
    return list(dict.fromkeys(explain(error, workspace, stage) for error in errors))


def undefined_command(error: Message) -> str:
    """The command that TeX did not know, if that is the error."""
    if not error.text.startswith("Undefined control sequence"):
        return ""
    return next(reversed(re.findall(r"\\[A-Za-z@]+|\\.", error.context)), "")


def explain(error: Message, workspace: Workspace, stage: Stage) -> Diagnostic:
    """An error at the author's line, with a hint."""
    text, hint, near = error.text.removeprefix("LaTeX Error: ").rstrip("."), "", ""
    if text == "Undefined control sequence":
        near = undefined_command(error)
        text = f"undefined command {near}"
        if near == r"\BLOCK":
            hint = "only a template has blocks: rename the file to end in .tex.j2"
    elif missing := _MISSING_FILE.search(text):
        near, hint = missing[1].rpartition(".")[0] or missing[1], _PATH_HINT
        if missing[1].endswith((".sty", ".cls")):
            near, hint = near.removeprefix("beamertheme"), how_to_install(missing[1])
    elif character := re.match(r"Unicode character (\S+)", text):
        near, hint = character[1], _UNICODE_HINT
    elif clash := re.match(r"(?:Package factpress Error:|Command) \\(\w+) (?:is )?already", text):
        for ours, name in workspace.project.commands.items():
            if name == clash[1]:
                hint = f"""rename factpress's: set commands = {{ {ours} = "fact{ours}" }}"""
    elif font := re.search(r'The font "(.+)" cannot be found', text):
        near, hint = font[1], "install that font, or put its file in the project and name the file"
    elif re.search("shell.escape", text):
        hint = "if you trust the document to run programs, give it `shell-escape = true`"
    elif re.search(r"requires (either )?(Xe|Lua)(La)?TeX", text, re.I):
        hint = 'give the document `engine = "xelatex"` or `engine = "lualatex"` in the settings'
    elif "\\verb" in text:
        hint = "mark the frame [fragile], or use \\texttt"
    elif error.context.startswith(("l.", "<")):
        read = re.sub(r"^(l\.\d+|<[^>]*>) *|\\factpress\w+ ?\{\d+\}", "", error.context)
        text += f"\nafter: {read[-100:]}"
    file, line = place_message(error, workspace, stage, near)
    if line is None and error.line and not error.file.startswith("factpress"):
        text += f"\nin {error.file.rpartition('/')[2]}, line {error.line}"
    log_file = workspace.project.relative(workspace.home / "output" / f"{stage.job}.log")
    return Diagnostic(file, line, text, hint or f"TeX's log is {log_file}", subject=near)
