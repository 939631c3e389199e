#!/bin/sh
# Installs what this machine lacks, then runs `factpress "$@"`.
set -eu
cd "$(dirname "$0")"

say() { printf 'do: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null 2>&1; }

install_packages() {
    if ! have apt-get; then
        say "some programs are missing (on Debian: $*). Install them, then run ./do again:"
        if have brew; then say "  brew install texlive poppler"
        elif have dnf; then say "  sudo dnf install texlive-collection-latexrecommended texlive-collection-pictures texlive-lm latexmk poppler-utils"
        elif have pacman; then say "  sudo pacman -S texlive-latexrecommended texlive-pictures texlive-fontsrecommended texlive-binextra poppler"
        else say "  tlmgr install collection-latexrecommended collection-pictures lm latexmk  # and Poppler's tools"
        fi
        exit 1
    fi
    say "installing missing packages: $*"
    as_root=
    if [ "$(id -u)" != 0 ]; then
        as_root="sudo -n"
        if [ -t 0 ]; then
            printf 'do: go ahead, with sudo? [y/N] ' >&2
            read -r answer || answer=
            case $answer in [yY]*) as_root=sudo ;; *) as_root=false ;; esac
        fi
    fi
    { $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
    } >&2 || {
        say "nothing was installed. Run this, then ./do again:"
        say "  sudo apt-get install --no-install-recommends $*"
        exit 1
    }
}

find_python() {
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && return
    done
    say "Python 3.11 or newer is needed, as python3."
    exit 1
}

# A virtual environment holds absolute paths, so a moved folder needs a new one.
wanted="$PWD $(cat requirements.lock pyproject.toml do | cksum)"
installed=
[ -x .venv/bin/python ] && [ -f .venv/installed ] && read -r installed <.venv/installed

missing=
if [ "$installed" != "$wanted" ] || ! have pdflatex || ! have pdftotext; then
    find_python
    "$python" -c 'import ensurepip, venv' 2>/dev/null ||
        missing=$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')
    for need in article.cls:texlive-latex-base beamer.cls:texlive-latex-recommended \
        tikz.sty:texlive-pictures lmodern.sty:lmodern; do
        kpsewhich "${need%:*}" >/dev/null 2>&1 || missing="$missing ${need#*:}"
    done
    have pdftotext || missing="$missing poppler-utils"
fi
[ "${1-}" != bench ] || have latexmk || missing="$missing latexmk"
# shellcheck disable=SC2086
[ -z "$missing" ] || install_packages $missing

if [ "$installed" != "$wanted" ]; then
    say "setting up .venv from requirements.lock"
    case $installed in "$PWD "*) ;; *) "$python" -m venv --clear .venv ;; esac
    pip=".venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps"
    $pip --requirement requirements.lock >&2
    $pip --no-build-isolation --editable . >&2
    .venv/bin/python -m compileall -q src >&2
    printf '%s\n' "$wanted" >.venv/installed
fi

PATH="$PWD/.venv/bin:$PATH" exec .venv/bin/factpress "$@"
