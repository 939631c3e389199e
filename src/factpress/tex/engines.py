"""The TeX engines, how each is called, and what to install when TeX lacks a package."""

import re
from dataclasses import dataclass
from pathlib import Path

from factpress.base import process, system
from factpress.base.files import decode_output
from factpress.base.settings import Document


@dataclass(frozen=True)
class Engine:
    program: str
    draft_option: str  # for a pass that needs no PDF
    debian_packages: str
    options: tuple[str, ...] = ()
    on_arxiv: bool = True

    def command(
        self, job: str, output: str, first_line: str, *, draft: bool, synctex: bool, shell: bool
    ) -> list[str]:
        """One pass, which executes `first_line` and writes JOB.* into the folder `output`.

        With `shell` the document may run any program, and otherwise those on TeX's restricted list.
        """
        options = ["-interaction=batchmode", "-file-line-error", "-recorder", *self.options]
        options.append("-shell-escape" if shell else "-shell-restricted")
        if draft:
            options.append(self.draft_option)
        if synctex:
            options.append("-synctex=-1")
        if output != ".":
            options.append(f"-output-directory={output}")
        return [self.program, *options, f"-jobname={job}", first_line]

    def version(self) -> str:
        printed = decode_output(process.run([self.program, "--version"]).output)
        return printed.partition("\n")[0].strip()


_ENGINES = (
    Engine("pdflatex", "-draftmode", "texlive-latex-recommended texlive-pictures lmodern"),
    # XeTeX's own comment, which becomes the PDF's creator, holds the time of day.
    Engine("xelatex", "-no-pdf", "texlive-xetex", ("-output-comment=XeTeX",)),
    Engine("lualatex", "-draftmode", "texlive-luatex texlive-latex-recommended", on_arxiv=False),
)
ENGINES = {engine.program: engine for engine in _ENGINES}

_DEBIAN = {
    "texlive-latex-recommended": "beamer booktabs caption subcaption fontspec listings microtype "
    "memoir scrartcl scrbook scrreprt setspace unicode-math xcolor mathtools float polyglossia",
    "texlive-pictures": "tikz pgf pgfplots pgfplotstable tikz-cd circuitikz forest xy",
    "texlive-science": "siunitx algorithm algorithmic algorithm2e algpseudocode mhchem physics "
    "stmaryrd",
    "texlive-publishers": "acmart IEEEtran revtex4 revtex4-1 revtex4-2 elsarticle apa6 apa7 "
    "aastex631 achemso llncs mnras",
    "texlive-bibtex-extra": "biblatex apacite multibib",
    "texlive-fonts-extra": "libertine inconsolata zi4 newtxtext newtxmath fontawesome fontawesome5 "
    "bbm dsfont FiraSans sourcesanspro",
    "texlive-metapost": "feynmp feynmp-auto",
    "texlive-plain-generic": "ulem",
    "texlive-lang-chinese": "ctex ctexart",
    "texlive-luatex": "luacode luatexbase",
    "lmodern": "lmodern",
}


def job_name(document: Document) -> str:
    stem = Path(document.main).name.removesuffix(".j2").removesuffix(".tex")
    return stem if re.fullmatch(r"[A-Za-z0-9_-]+", stem) else "document"


def how_to_install(file: str) -> str:
    """A hint for a missing file such as `siunitx.sty`."""
    stem = file.rpartition(".")[0]
    known = (name for name, has in _DEBIAN.items() if stem in has.split())
    hint = system.install_hint(next(known, "texlive-latex-extra"), tex=stem)
    return f"{hint}. If it is in a folder of yours, add that to the document's `search`"
