"""A document's main language, as babel or polyglossia has it, and the style that follows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from factpress.base.cache import Memo
from factpress.base.diagnostics import Failure
from factpress.base.settings import Document
from factpress.syntax.latex.files import SOURCE_ENDINGS, ProjectFiles
from factpress.syntax.latex.source import Command, Source
from factpress.values.style import DEFAULT, STYLES, Style

# TeX's names for each locale, where they are not just the language's name in English.
_NAMES = {
    "en": "english british UKenglish ukenglish australian newzealand canadian",
    "en_US": "american USenglish usenglish",
    "de": "ngerman germanb ngermanb",
    "de_AT": "austrian naustrian",
    "de_CH": "swissgerman nswissgerman german-swiss",
    "fr": "frenchb francais acadian",
    "fr_CA": "canadien",
    "es_MX": "mexican spanish-mexican spanish-mexico",
    "pt_PT": "portuguese portuges",
    "pt_BR": "brazil brazilian portuguese-brazilian",
    **{"nb": "norsk", "nn": "nynorsk", "hu": "magyar", "sl": "slovene", "sr": "serbianc"},
    **{"sr_Latn": "serbian", "id": "bahasa bahasai", "fa": "farsi", "ru": "russianb"},
}
_LOCALES = {name: locale for locale, names in _NAMES.items() for name in names.split()}
_COMMANDS = """documentclass LoadClass usepackage RequirePackage PassOptionsToPackage input
    babelprovide setmainlanguage setdefaultlanguage sisetup""".split()
_SPANISH_POINT = re.compile(r"\\decimalpoint\b|es-nodecimaldot|[\[,]\s*mexico(?:-com)?\s*[],]")
_SIUNITX_MARK = re.compile(r"\b(?:output-decimal-marker|locale)=\{*(,|\.|[A-Z]{2})")
_END_OF_BRANCH = re.compile(r"[\s\0]*\\(?:else|fi)\b")


def style_of(document: Document, files: ProjectFiles, *, asks_tex: bool = True) -> Style:
    """The document's setting `style`, with its language's marks where that gives none.

    With `asks_tex`, what TeX said in the last build of this preamble outweighs our reading of it.
    """
    commands, locale = list[Command](), "en"
    with suppress(Failure):  # a file that cannot be read is reported when it is rendered
        commands = list(_preamble(document, files, document.main, set()))
        heard = _heard(document, files, commands).load() if asks_tex else None
        selected = _selected(files.source(document.main))
        locale = selected or heard or next(filter(None, _candidates(commands)), "en")
    if locale == "es" and _SPANISH_POINT.search(_code(commands)):
        locale = "es_MX"
    style = STYLES[document.style].in_language(locale)
    if (decimal := _siunitx_decimal(commands)) not in (None, style.decimal):
        style = style.with_marks({"decimal": decimal, "thousands": " "})
    return style.with_marks(dict(document.marks))


def figure_styles(files: ProjectFiles) -> dict[str, Style]:
    """The marks of each document whose marks are not English. Figures are drawn before TeX runs."""
    styles = {}
    for name, document in files.project.documents.items():
        own = style_of(document, files, asks_tex=False)
        plain = replace(DEFAULT, grouped_from=own.grouped_from)
        styles[name] = plain.in_language(own.locale).with_marks(own.marks)
    return {name: x for name, x in styles.items() if x != replace(DEFAULT, locale=x.locale)}


def learn_language(document: Document, files: ProjectFiles, style: Style, name: str) -> bool:
    """Keep TeX's word on the main language, since only TeX can follow a conditional or a class.

    Returns whether the document's style is now another than `style`.
    """
    if (locale := _locale_of(name) or "en").split("_")[0] == style.locale.split("_")[0]:
        return False
    _heard(document, files, list(_preamble(document, files, document.main, set()))).save(locale)
    return style_of(document, files) != style


def _heard(document: Document, files: ProjectFiles, commands: list[Command]) -> Memo[str]:
    return Memo(files.project, f"documents/{document.name}/language", _code(commands))


def _siunitx_decimal(commands: list[Command]) -> str | None:
    """The decimal mark that the author has given siunitx, with which values must agree."""
    own = (c for c in commands if c.name == "sisetup" or c.argument == "siunitx")
    texts = ("".join(c.source.code[c.start : c.end].split()) for c in own if _is_certain(c))
    found = _SIUNITX_MARK.findall(",".join(texts))
    return ("." if found[-1] in (".", "UK", "US") else ",") if found else None


def _is_certain(command: Command) -> bool:
    """Whether TeX obeys it, as far as can be seen: it is in no macro, and ends no branch."""
    return not (command.depth or _END_OF_BRANCH.match(command.source.code, command.end))


def _selected(main: Source) -> str | None:
    """The language that a document selects as it begins, if it never selects another."""
    switches, begin = list(main.commands("selectlanguage")), main.begin_document
    if begin and len(switches) == 1 and switches[0].start >= begin.end:
        is_first = not main.code[begin.end : switches[0].start].strip("\0 \t\n")
        return _locale_of(switches[0].argument) if is_first else None
    return None


def _preamble(
    document: Document, files: ProjectFiles, file: str, seen: set[str]
) -> Iterator[Command]:
    """The commands that may set a language, in the order in which TeX meets them."""
    seen.add(file)
    source = files.source(file)
    for command in source.commands(*_COMMANDS):
        if command.start >= _preamble_end(source):
            return
        yield command
        ending = ".cls" if command.name.lower().endswith("class") else ".sty"
        endings = SOURCE_ENDINGS if command.name == "input" else (ending,)
        for name in _listed(command.argument) if command.arguments[0].is_literal else ():
            other = name != "factpress" and files.find(document, name, endings)
            if other and other not in seen:
                yield from _preamble(document, files, other, seen)


def _preamble_end(source: Source) -> int:
    return source.begin_document.start if source.begin_document else len(source.code)


def _code(commands: list[Command]) -> str:
    """The preambles in which these stand."""
    sources = dict.fromkeys(command.source for command in commands)
    return "".join(source.code[: _preamble_end(source)] for source in sources)


def _candidates(commands: list[Command]) -> Iterator[str | None]:
    """The locales that a preamble names, starting with the main one. Other options give None."""
    of_class, of_babel, chosen, has_babel = list[str](), list[str](), list[str](), False
    for command in filter(_is_certain, commands):
        options = _listed(",".join(option.text for option in command.options))
        if command.name == "documentclass":
            of_class += options
        elif command.name == "PassOptionsToPackage":
            package = command.source.next_group(command.end)
            of_babel += _listed(command.argument) if package and package.text == "babel" else []
        elif command.name.endswith("language") or "main" in options:
            variants = (x.removeprefix("variant=") for x in options if x.startswith("variant="))
            chosen.append("-".join([command.argument, *variants]))
        elif "babel" in _listed(command.argument):
            of_babel, has_babel = of_babel + options, True
    # babel loads each language once, the class's first, and makes the last one the main one.
    loaded = list(dict.fromkeys(of_class + of_babel)) if has_babel else []
    named = [option.removeprefix("main=") for option in loaded if option.startswith("main=")]
    return map(_locale_of, reversed(loaded + named + chosen))


def _listed(text: str) -> list[str]:
    return "".join(text.split()).split(",")


@cache
def _locale_of(name: str) -> str | None:
    """The Babel library's name for what TeX calls a language, such as "czech" or "german-at"."""
    if not name or name in _LOCALES:
        return _LOCALES.get(name)
    if general := re.fullmatch(r"(.+)[-.][^-.]*", name):  # a variant, or one of babel's modifiers
        return _locale_of(general[1])
    from babel import Locale, localedata

    known = Locale("en").languages.items()
    codes = (code for code, english in known if re.sub(r"\W", "", english).lower() == name)
    return next(filter(localedata.exists, codes), None)
