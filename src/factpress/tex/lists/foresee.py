"""Run BibTeX on the citations in sight before a first pass, which saves that build one pass.

A wrong guess costs that pass and no more: BibTeX runs again on what TeX asks for.
"""

from factpress.tex.stage import Stage

_AUX_COMMANDS = {"bibliography": "bibdata", "bibliographystyle": "bibstyle"}
_COMMANDS = ("input", "include", "note", "(?:no)?[Cc]ite[a-z]*", *_AUX_COMMANDS)


def foreseen_aux(stage: Stage, name: str) -> str:
    """The lines for BibTeX that a staged file will probably write to the .aux file."""
    if name not in stage.files:
        return ""
    lines, hidden_until = [], 0
    for command in stage.files[name].source.commands(*_COMMANDS):
        argument = "".join(command.argument.split())
        if command.name == "note":  # Beamer's notes are hidden as a rule, and then cite nothing
            hidden_until = max(hidden_until, command.end)
        elif command.start < hidden_until or "#" in argument or "\\" in argument:
            continue
        elif command.name in ("input", "include"):
            inner = f"{argument.removesuffix('.tex')}.tex"
            lines.append(foreseen_aux(stage, inner) if inner != name else "")
        else:
            lines.append(f"\\{_AUX_COMMANDS.get(command.name, 'citation')}{{{argument}}}\n")
    return "".join(lines)
