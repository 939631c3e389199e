"""Reading and comparing PDFs, on pages that are written here without TeX."""

import io
from concurrent.futures import ThreadPoolExecutor

import pikepdf
import pytest

from factpress.base.cache import Memo
from factpress.base.diagnostics import Failure
from factpress.base.settings import Project
from factpress.pdf.comparing import looks_same, text_difference
from factpress.pdf.digests import page_digests
from factpress.pdf.reading import first_overrun, page_pictures, page_texts, pdf_text, read_pages

pytestmark = pytest.mark.quick


def pdf(*pages, title=""):
    """Pages of 200 by 100 points with these drawing operators."""
    made, output = pikepdf.new(), io.BytesIO()
    name = pikepdf.Name
    font = pikepdf.Dictionary(Subtype=name.Type1, BaseFont=name.Helvetica)
    for content in pages:
        page = made.add_blank_page(page_size=(200, 100))
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
        page.Contents = made.make_stream(content.encode("latin-1"))
        made.Root.Pages.MediaBox = page.MediaBox  # as XeTeX has it
        del page.obj["/MediaBox"]
    made.docinfo["/Title"] = title
    made.save(output)
    return output.getvalue()


def text(words, x=10, y=50):
    return f"BT /F 10 Tf {x} {y} Td ({words}) Tj ET "


def test_text_comes_as_it_is_drawn_without_what_is_off_the_paper():
    first = text("right", 100) + text("left") + text("hidden", 2010, 2050) + text("below", y=30)
    accent = text(r"\302", 11, 53) + text("Ecole")
    assert pdf_text(pdf(first, accent)) == "right left\nbelow\n\fÉcole\n\f"


@pytest.mark.parametrize(
    ("content", "cuts"),
    [
        (text("a", 205), ["wide"]),
        (text("a", y=-20), ["tall"]),
        ("0 1 -1 0 50 0 cm " + text("a", 120, 0), ["wide"]),  # turned, it is too wide for the top
        (text("a", 2010, 2050), []),
        ("0 0 200 100 re W n " + text("a", 205), []),
        ("-50 -50 300 200 re f", []),
    ],
)
def test_what_the_edge_cuts_off(content, cuts, tmp_path):
    file = pdf(text("whole"), content)
    assert [glyph.cut for glyph in read_pages(file, with_cut=True)[1].glyphs] == cuts
    (path := tmp_path / "a.pdf").write_bytes(file)
    assert first_overrun(path, Memo(Project(tmp_path), "seen")) == (2 if cuts else None)


def test_a_page_is_read_again_only_if_it_or_its_picture_has_changed(tmp_path):
    def texts(first, picture, shift=0):
        with pikepdf.open(io.BytesIO(pdf(text(first), "/P Do"))) as made:
            page, box, matrix = made.pages[1], [0, 0, 200, 100], [1, 0, 0, 1, shift, 0]
            form = made.make_stream(text(picture).encode(), BBox=box, Matrix=matrix)
            form.Subtype, page.Resources.XObject = pikepdf.Name.Form, pikepdf.Dictionary(P=form)
            made.save(tmp_path / "a.pdf")
        return page_texts(tmp_path / "a.pdf", memo)

    memo = Memo(Project(tmp_path), "seen")
    assert texts("a", "b") == ["a", "b"]
    memo.save(dict.fromkeys(memo.load(), "kept"))
    assert texts("c", "b") == ["c", "kept"]
    assert texts("c", "b", shift=1) == ["c", "b"]
    assert texts("c", "d", shift=1) == ["c", "d"]


def test_looks_same_ignores_metadata_and_allows_drift_only_when_asked():
    def bar(x):
        return f"{x} 10 5 30 re f " + text("n = 11")

    assert looks_same(pdf(bar(20)), pdf(bar(20), title="later"))
    assert not looks_same(pdf(bar(20)), pdf(bar(21)))
    assert looks_same(pdf(bar(20)), pdf(bar(21)), exactly=False)
    others = [[bar(30)], [bar(20).replace("11", "1l")], [bar(20), ""]]
    for other in [*(pdf(*pages) for pages in others), b"%PDF damaged"]:
        assert not looks_same(pdf(bar(20)), other, exactly=False)


def test_text_difference_ignores_line_breaks():
    whole = pdf(text("a treatment"), text("cured 11"))
    assert not text_difference(whole, pdf(text("a treat-") + text("ment", y=38), text("cured 11")))
    difference = text_difference(whole, pdf(text("a treatment"), text("cured 24")))
    assert difference.startswith("on page 2,")
    assert difference.endswith("cured 24")


def test_threads_may_read_at_once():
    def read(number):
        file = pdf(text(number))
        return pdf_text(file).strip(), [one.size for one in page_pictures(file, width=140)]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(read, range(40))) == [(str(n), [(140, 70)]) for n in range(40)]


def test_a_damaged_file_is_named(tmp_path):
    (file := tmp_path / "paper.pdf").write_text("no PDF")
    with pytest.raises(Failure, match=r"paper\.pdf: the PDF cannot be read"):
        pdf_text(file)


def test_a_page_is_the_same_under_another_name_for_its_font_but_not_in_another_font():
    def digest(key, font):
        with pikepdf.open(io.BytesIO(pdf(f"BT /{key} 12 Tf 9 50 Td (Words) Tj ET"))) as made:
            fonts = made.pages[0].Resources.Font
            fonts[f"/{key}"] = pikepdf.Dictionary(BaseFont=pikepdf.Name(font))
            made.save(output := io.BytesIO())
        return page_digests(output.getvalue())

    assert digest("F8", "/Courier") == digest("F9", "/Courier") != digest("F9", "/Symbol")
