import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from documents import (
    changed,
    docx,
    odp_slide,
    ods_sheet,
    one_of_each,
    open_document,
    paragraph,
    pptx,
    read,
    run,
    shape,
    xlsx,
    zipped,
)
from fetchward_policy import FetchError, Reason
from fetchward_worker.extract.documents.archive import DAMAGED, MAX_UNPACKED
from fetchward_worker.extract.documents.office import open_document as odf
from fetchward_worker.extract.documents.office import open_xml

ARCHIVES = {kind: body for kind, body in one_of_each("High water").items() if kind != "pdf"}
ROWS = [["Day", "High"], ["Monday", "early"]]


def refusal(kind, body):
    with pytest.raises(FetchError) as caught:
        read(kind, body)
    return caught.value.reason


def test_a_word_file_with_its_outline_and_properties():
    found = read("docx", docx(paragraph(run("Spring tides"), style="Heading1"), paragraph(run("High\U000e0041 water"))))
    assert (found.text, found.mode) == ("# Spring tides\n\nHigh water", "plain")
    assert (found.outline, found.anchors) == ([(1, "Spring tides", 0)], {"spring-tides": 0})
    assert (found.title, found.author) == ("Tides", "Port office")
    assert (found.published, found.modified) == ("2024-01-31T12:00:00Z", None)


def test_words_hidden_runs_are_left_out():
    styles = """<w:style w:styleId="quiet"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:styleId="heir"><w:basedOn w:val="quiet"/></w:style>"""
    body = docx(
        paragraph(run("High "), run("direct", "<w:vanish/>"), run("water", '<w:vanish w:val="0"/>')),
        paragraph(run("by a style", '<w:rStyle w:val="heir"/>')),
        paragraph(run("by the paragraph"), run("at noon", '<w:vanish w:val="false"/>'), style="heir"),
        styles=styles,
    )
    assert read("docx", body).text == "High water\n\nat noon"


@pytest.mark.parametrize(
    ("url", "links", "expected"),
    [
        ("https://b.test/a_(b)", True, "[Tides](https://b.test/a_(b))"),
        ("next.docx", True, "[Tides](https://a.test/files/next.docx)"),
        ("https://b.test/a b", False, "Tides"),
        ("javascript:go()", True, "Tides"),
    ],
)
def test_links(url, links, expected):
    body = docx(paragraph(f'<w:hyperlink r:id="r1">{run("Tides")}</w:hyperlink>'), paragraph(run("[a](b)")), link=url)
    assert read("docx", body, links=links).text.replace("\\", "") == f"{expected}\n\n[a](b)"


def spreadsheet(kind, hidden=(), **sheets):
    if kind == "xlsx":
        return xlsx(hidden, **sheets)
    style = '<style:style style:name="off"><style:table-properties table:display="false"/></style:style>'
    tables = (ods_sheet(name, rows, "off" if name in hidden else "on") for name, rows in sheets.items())
    return open_document("spreadsheet", "".join(tables), style)


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
@pytest.mark.parametrize("shown", [["May"], ["May", "June"]])
def test_each_shown_sheet_has_a_heading(kind, shown):
    found = read(kind, spreadsheet(kind, ["Secret"], Secret=[["unseen"]], **dict.fromkeys(shown, ROWS), Empty=[]))
    assert [title for _, title, _ in found.outline] == shown
    assert found.text.count("| Monday | early |") == len(shown)
    assert "unseen" not in found.text


@pytest.mark.parametrize(
    ("kind", "module", "limit", "most"),
    [("xlsx", open_xml, "MAX_CELLS", 100), ("xlsx", open_xml, "_MAX_SHEETS_XML", 5000), ("ods", odf, "MAX_CELLS", 100)],
)
def test_a_sheet_past_the_limit_is_cut_with_a_notice_and_spares_the_others(monkeypatch, kind, module, limit, most):
    monkeypatch.setattr(module, limit, most)
    text = read(kind, spreadsheet(kind, Large=[[f"a{n}", f"b{n}"] for n in range(200)], Small=ROWS)).text
    assert text.startswith('[The sheet "Large" is too large: only its first rows are here.]\n\n## Large')
    assert "| a40 | b40 |" in text
    assert "a60" not in text
    assert text.endswith("| Monday | early |")


def test_an_open_spreadsheets_hidden_rows_and_columns_are_left_out():
    hidden = 'table:visibility="collapse"'
    columns = f'<table:table-column/><table:table-column table:number-columns-repeated="2" {hidden}/>'
    sheet = ods_sheet("May", [["unseen"], ["a", "unseen", "unseen", "d"]])
    sheet = sheet.replace("<table:table-row>", f"{columns}<table:table-row {hidden}>", 1)
    text = read("ods", open_document("spreadsheet", sheet)).text
    assert "| a |  |  | d |" in text
    assert "unseen" not in text


def test_slides_are_marked_and_hidden_ones_left_out():
    style = (
        '<style:style style:name="off"><style:drawing-page-properties presentation:visibility="hidden"/></style:style>'
    )
    decks = {
        "pptx": pptx(shape("Ebb") + shape("unseen", 'hidden="1"'), shape("unseen"), shape("Flood"), hidden=[2]),
        "odp": open_document("presentation", odp_slide("Ebb") + odp_slide("unseen", "off") + odp_slide("Flood"), style),
    }
    for kind, body in decks.items():
        found = read(kind, body)
        assert found.text == "[Page 1 of 3]\n\nEbb\n\n[Page 3 of 3]\n\nFlood"
        assert found.anchors == {"page=1": 0, "page=3": 20}


def test_open_documents_hidden_text_is_left_out():
    styles = """<style:style style:name="quiet"><style:text-properties text:display="none"/></style:style>
        <style:style style:name="heir" style:parent-style-name="quiet"/>"""
    body = """<text:p>High <text:span text:style-name="heir">unseen </text:span>water</text:p>
        <text:section text:display="none"><text:p>unseen</text:p></text:section>
        <text:p><text:hidden-paragraph text:is-hidden="true"/>unseen</text:p>"""
    found = read("odt", open_document("text", body, styles))
    assert (found.text, found.author, found.modified) == ("High water", "Port office", "2024-01-31T12:00:00")


@pytest.mark.parametrize(
    ("kind", "body", "part", "change"),
    [
        ("docx", docx(paragraph(run("Monday")), paragraph(run("lost"))), "word/document.xml", lambda xml: xml[:-70]),
        ("xlsx", xlsx(May=ROWS, June=ROWS), "xl/June.xml", lambda xml: b"junk"),
        ("xlsx", xlsx(May=ROWS, June=ROWS), "xl/June.xml", lambda xml: None),
        ("pptx", pptx(shape("Monday"), shape("lost")), "ppt/2.xml", lambda xml: None),
    ],
    ids=["cut", "junk", "no sheet", "no slide"],
)
def test_a_damaged_part_is_never_dropped_in_silence(kind, body, part, change):
    assert DAMAGED not in read(kind, body).text
    text = read(kind, changed(body, part, change)).text
    assert text.startswith(DAMAGED)
    assert "Monday" in text


@pytest.mark.parametrize("kind", ARCHIVES)
def test_what_is_cut_or_of_another_kind_is_refused(kind):
    other = ARCHIVES["docx" if kind == "xlsx" else "xlsx"]
    for body in (ARCHIVES[kind][:300], b"", b"<html>", zipped({"a.txt": "a"}), other):
        assert refusal(kind, body) is Reason.DOCUMENT_BROKEN


def test_a_locked_file_says_so():
    assert refusal("docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")) is Reason.DOCUMENT_LOCKED
    locked = changed(ARCHIVES["odt"], "META-INF/manifest.xml", lambda _: "<m><file><encryption-data/></file></m>")
    assert refusal("odt", locked) is Reason.DOCUMENT_LOCKED


def test_a_zip_bomb_is_refused_and_a_large_picture_is_not_unpacked():
    def padded(xml):
        return (xml or b"") + b" " * MAX_UNPACKED

    assert refusal("docx", changed(ARCHIVES["docx"], "word/document.xml", padded)) is Reason.UNPACKS_TOO_LARGE
    assert read("docx", changed(ARCHIVES["docx"], "word/media/a.bmp", padded)).text == "High water"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(list(ARCHIVES)), st.integers(0, 3000), st.integers(1, 255))
def test_a_flipped_byte_gives_the_text_a_notice_or_a_clear_error(kind, place, mask):
    body = bytearray(ARCHIVES[kind])
    body[place % len(body)] ^= mask
    try:
        text = read(kind, bytes(body)).text
    except FetchError:
        return
    assert "High water" in text or DAMAGED in text
