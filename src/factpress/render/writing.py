"""A printed value in the language of the file that prints it."""

from factpress.syntax.latex.source import Source
from factpress.syntax.markdown import Markdown
from factpress.values.printed import Grid, Printed, is_raw
from factpress.values.value import Unprintable
from factpress.writers import latex, markdown


def write_at(source: Source, start: int, end: int, node: Printed) -> str:
    """The text that replaces the command between two offsets. Raises `Unprintable`."""
    if not isinstance(source, Markdown):
        return latex.write(node, in_math=source.in_math(start))
    if source.in_math(start):
        return markdown.in_formula(node)
    if not isinstance(node, Grid):
        return (markdown.in_html if source.block_at(start, "html_block") else markdown.write)(node)
    if is_raw(node) and start in source.marks:
        raise Unprintable("a mark would end the table above it, so print all of it, without |rows")
    paragraph = source.text[:start].rpartition("\n\n")[2] + source.text[end:].partition("\n\n")[0]
    is_apart = is_raw(node) or not (paragraph.strip() or start in source.marks)
    table = markdown.write(node) if is_apart else f"\n\n{markdown.write(node)}\n\n"
    return table.replace("\n", f"\n{source.margin(start)}")
