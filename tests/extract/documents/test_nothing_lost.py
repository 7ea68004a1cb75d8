"""Text that the converter alone would drop, or run together."""

import pytest

from documents import (
    OPEN_XML,
    RELATIONSHIPS,
    at,
    changed,
    docx,
    epub,
    open_document,
    paragraph,
    pdf,
    pptx,
    read,
    run,
    shape,
    xlsx,
)
from fetchward_worker.extract.documents.archive import DAMAGED
from fetchward_worker.extract.documents.office import LEFT_OVER

WORD = f'xmlns:w="{OPEN_XML}/wordprocessingml/2006/main"'
DRAWING = f'xmlns:a="{OPEN_XML}/drawingml/2006/main"'
RAISED, LOWERED = (f'<w:vertAlign w:val="{each}script"/>' for each in ("super", "sub"))


def row(*cells):
    return f"<w:tr>{''.join(f'<w:tc>{paragraph(run(cell))}</w:tc>' for cell in cells)}</w:tr>"


def with_part(body, owner, kind, content):
    """Its id is the same as its kind."""
    folder, name = owner.split("/")
    entry = f'<Relationship Id="{kind}" Type="{RELATIONSHIPS}/{kind}" Target="{kind}.xml"/></Relationships>'.encode()
    empty = f'<Relationships xmlns="{OPEN_XML}/package/2006/relationships"></Relationships>'.encode()
    body = changed(body, f"{folder}/_rels/{name}.rels", lambda xml: (xml or empty).replace(b"</Relationships>", entry))
    return changed(body, f"{folder}/{kind}.xml", lambda _: content)


def with_cell(cell):
    return changed(xlsx(May=[["Total"]]), "xl/May.xml", lambda xml: xml.replace(b"</row>", f"{cell}</row>".encode()))


def test_rows_in_content_controls_stay_in_their_table():
    control = f"<w:sdt><w:sdtContent>{row('Rope', 12)}</w:sdtContent></w:sdt>"
    table = f"<w:tbl>{row('Item', 'Price')}{control}<w:customXml>{row('Oar', 9)}</w:customXml></w:tbl>"
    assert read("docx", docx(table)).text.endswith("| Rope | 12 |\n| Oar | 9 |")


def field(data):
    start = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
    return f'{start}<w:r><w:fldChar w:fldCharType="end"/></w:r>'


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (f"<w:r><w:ruby><w:rt>{run('みなと')}</w:rt><w:rubyBase>{run('港')}</w:rubyBase></w:ruby></w:r>", "港(みなと)"),
        (run("10") + run("-", RAISED) + run("3 ", RAISED) + run("m"), "10^-3 m"),
        (run("x") + run("n+1", RAISED) + run(" CO") + run("2", LOWERED), "x^(n+1) CO_2"),
        (run("1") + run("st", RAISED), "1st"),
        ("<w:r><w:t>5</w:t><w:noBreakHyphen/><w:t>7</w:t></w:r>", "5-7"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("g"), "5 μg"),
        (field('<w:ddList><w:result w:val="1"/><w:listEntry w:val="Ebb"/><w:listEntry w:val="Up"/></w:ddList>'), "Up"),
        (field("<w:checkBox><w:checked/></w:checkBox>") + run(" Paid"), "☑ Paid"),
    ],
)
def test_words_inline_forms(runs, expected):
    assert read("docx", docx(paragraph(runs))).text == expected


def test_whatever_the_converter_skips_follows_under_a_notice():
    skipped = f"<w:unheardOf>{paragraph(run('High'))}{paragraph(run('High water'))}</w:unheardOf>"
    moved = paragraph(f"<w:moveFrom>{run('moved away')}</w:moveFrom>")
    assert (
        read("docx", docx(paragraph(run("High water")), skipped, moved)).text == f"High water\n\n{LEFT_OVER}\n\n- High"
    )
    body = open_document(
        "text", "<text:p>Ebb</text:p><draw:g><text:odd><text:p>a<text:s/>b</text:p></text:odd></draw:g>"
    )
    assert read("odt", body).text.endswith("a b")


@pytest.mark.parametrize(("page", "expected"), [("default", f"Ebb\n\n{LEFT_OVER}\n\n- Tide tables"), ("even", "Ebb")])
def test_a_page_header_is_kept_if_a_page_shows_it(page, expected):
    body = docx(paragraph(run("Ebb")), f'<w:sectPr><w:headerReference w:type="{page}" r:id="header"/></w:sectPr>')
    header = f"<w:hdr {WORD}>{paragraph(run('Tide tables'))}{paragraph(run('Page 1 of 2'))}</w:hdr>"
    assert read("docx", with_part(body, "word/document.xml", "header", header)).text == expected


def test_only_cited_notes_are_kept_and_a_missing_one_is_damage():
    body = docx(paragraph(run("Ebb"), '<w:r><w:footnoteReference w:id="2"/></w:r>'))
    notes = "".join(f'<w:footnote w:id="{n}">{paragraph(run(f"Note {n}"))}</w:footnote>' for n in (2, 3))
    whole = with_part(body, "word/document.xml", "footnotes", f"<w:footnotes {WORD}>{notes}</w:footnotes>")
    assert read("docx", whole).text == "Ebb[^1]\n\n[^1]: Note 2"
    assert read("docx", body).text.startswith(DAMAGED)


def test_open_documents_forms():
    raised = '<style:style style:name="up"><style:text-properties style:text-position="super 58%"/></style:style>'
    body = """<draw:frame><draw:text-box><text:p>Boxed</text:p></draw:text-box></draw:frame>
        <text:numbered-paragraph><text:number>1.</text:number><text:p>Numbered</text:p></text:numbered-paragraph>
        <text:p>10<text:span text:style-name="up">3</text:span><office:annotation><text:p>Sure?</text:p>
        </office:annotation> m</text:p>"""
    assert read("odt", open_document("text", body, raised)).text.replace("\\", "") == "Boxed\n\n1. Numbered\n\n10^3 m"


def test_a_formula_stands_in_for_a_result_that_was_not_saved():
    text = read("xlsx", with_cell("<c><f>SUM(1,2)</f><v/></c>")).text
    assert text.startswith('[The sheet "May" has formulas')
    assert "| Total | =SUM(1,2) |" in text
    for saved in ("<c><f>SUM(1,2)</f><v>3</v></c>", '<c t="str"><f>T(1)</f><v/></c>'):
        assert "=" not in read("xlsx", with_cell(saved)).text


def test_a_missing_shared_string_is_damage():
    assert read("xlsx", with_cell('<c t="s"><v>0</v></c>')).text.startswith(DAMAGED)


def test_a_text_box_over_a_sheet():
    body = changed(
        xlsx(May=[["Total"]]), "xl/May.xml", lambda xml: xml.replace(b"</w", b'<drawing r:id="drawing"/></w')
    )
    labels = "".join(f"<a:p><a:r><a:t>{each}</a:t></a:r></a:p>" for each in ("Total", "Total in kg"))
    text = read("xlsx", with_part(body, "xl/May.xml", "drawing", f"<wsDr {DRAWING}>{labels}</wsDr>")).text
    assert text.endswith(f"{LEFT_OVER}\n\n- Total in kg")


def test_raised_and_lowered_numbers_in_cells_slides_and_pdf():
    cell = '<c t="inlineStr"><is><r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>3</t></r></is></c>'
    assert "| 10^3 |" in read("xlsx", with_cell(cell)).text
    assert read("pptx", pptx(shape('10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>3'))).text.endswith("10^3")
    assert read("pdf", pdf(at(50, 50, "101") + at(65, 52, "2", size=6))).text.endswith("101_2")


def test_a_books_cdata_is_text():
    assert read("epub", epub("<p>a <![CDATA[x < y]]> b</p>")).text.replace("\\", "") == "a x < y b"


def test_a_chapter_with_no_text_gets_no_heading():
    body = changed(
        epub("", "<p>Ebb</p>"), "book/part 0.xhtml", lambda xml: xml.replace(b"<title/>", b"<title>a</title>")
    )
    assert read("epub", body).text == "Ebb"


def test_the_texts_of_grouped_shapes_stay_apart():
    shapes = "".join(f"<draw:rect><text:p>{each}</text:p></draw:rect>" for each in ("Ebb", "Flood"))
    assert read("odt", open_document("text", f"<text:p><draw:g>{shapes}</draw:g></text:p>")).text == "Ebb Flood"


def test_smart_art():
    space = f'xmlns:d="{OPEN_XML}/drawingml/2006/diagram"'
    body = docx(paragraph(f'<w:r><w:drawing><d:relIds {space} r:dm="diagramData"/></w:drawing></w:r>'))
    point = "<d:ptLst><d:pt><d:t><a:p><a:r><a:t>Ebb</a:t></a:r></a:p></d:t></d:pt></d:ptLst>"
    body = with_part(body, "word/document.xml", "diagramData", f"<d:dataModel {space} {DRAWING}>{point}</d:dataModel>")
    assert read("docx", body).text.count("Ebb") == 1
