"""White, tiny and off-slide text goes, and its visible twin stays."""

import pytest

from documents import at, changed, docx, odp_slide, open_document, paragraph, pdf, pptx, read, run, shape, xlsx

WHITE, DARK = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="000080"/>'
TEXT = "Suspect"


def in_cell(properties, table=""):
    cell = f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph(run(TEXT, WHITE))}</w:tc>"
    return f"<w:tbl><w:tblPr>{table}</w:tblPr><w:tr>{cell}</w:tr></w:tbl>"


@pytest.mark.parametrize(
    ("block", "is_seen"),
    [
        (paragraph(run(TEXT, WHITE)), False),
        (paragraph(run(TEXT), style="pale"), False),
        (paragraph(run(TEXT, '<w:sz w:val="2"/>')), False),
        (in_cell(""), False),
        (paragraph(run(TEXT, '<w:sz w:val="8"/>')), True),
        (paragraph(run(TEXT, '<w:sz w:val="2"/><w:rtl/>')), True),
        (paragraph(run(TEXT, '<w:color w:val="auto"/>'), style="pale"), True),
        (paragraph(run(TEXT, WHITE + '<w:highlight w:val="black"/>')), True),
        (paragraph(run(TEXT, WHITE), style="dark"), True),
        (in_cell(DARK), True),
        (in_cell("", '<w:tblStyle w:val="banded"/>'), True),
        (paragraph("<w:r><w:pict/></w:r>") + paragraph(run(TEXT, WHITE)), True),
    ],
)
def test_word(block, is_seen):
    styles = f"""<w:style w:styleId="pale"><w:rPr>{WHITE}</w:rPr></w:style>
        <w:style w:styleId="dark"><w:pPr>{DARK}</w:pPr></w:style>
        <w:style w:styleId="banded"><w:tblStylePr><w:tcPr>{DARK}</w:tcPr></w:tblStylePr></w:style>"""
    assert (TEXT in read("docx", docx(paragraph(run("Ebb")), block, styles=styles)).text) == is_seen


@pytest.mark.parametrize(
    ("font", "fill", "after", "is_seen"),
    [
        ('<color rgb="FFFFFFFF"/>', 0, "", False),
        ('<sz val="1"/>', 2, "", False),
        ('<color rgb="FFFFFFFF"/>', 2, "", True),
        ('<color rgb="FFFFFFFF"/>', 0, "<tableParts/>", True),
        ('<color rgb="FFFF0000"/>', 0, "", True),
    ],
)
def test_excel(font, fill, after, is_seen):
    styles = f'<fonts><font>{font}</font></fonts><cellXfs><xf/><xf fontId="0" fillId="{fill}"/></cellXfs>'
    body = changed(xlsx(May=[[TEXT]]), "xl/styles.xml", lambda _: f"<styleSheet>{styles}</styleSheet>")
    body = changed(
        body, "xl/May.xml", lambda xml: xml.decode().replace("<c ", '<c s="1" ').replace("</w", f"{after}</w")
    )
    assert (TEXT in read("xlsx", body).text) == is_seen


def filled(color):
    return f'<a:solidFill><a:srgbClr val="{color}"/></a:solidFill>'


def placed(x, text=TEXT, look="<a:rPr/>", fill=""):
    frame = f'<p:spPr><a:xfrm><a:off x="{x}" y="0"/><a:ext cx="100" cy="100"/></a:xfrm>{fill}</p:spPr>'
    return shape(text).replace("<p:txBody>", f"{frame}<p:txBody>").replace("<a:t>", f"{look}<a:t>")


PALE = placed(0, look=f"<a:rPr>{filled('FFFFFF')}</a:rPr>")


@pytest.mark.parametrize(
    ("shapes", "background", "is_seen"),
    [
        (placed(2000), "FFFFFF", False),
        (placed(-200), "FFFFFF", False),
        (placed(0, look='<a:rPr sz="100"/>'), "FFFFFF", False),
        (PALE, "FFFFFF", False),
        (placed(500, "", fill=filled("000080")) + PALE, "FFFFFF", False),
        (placed(950), "FFFFFF", True),
        (PALE, "000080", True),
        (placed(50, "", fill=filled("000080")) + PALE, "FFFFFF", True),
    ],
)
def test_powerpoint(shapes, background, is_seen):
    start = f"<p:cSld><p:bg><p:bgPr>{filled(background)}</p:bgPr></p:bg>"
    body = changed(pptx(shapes), "ppt/1.xml", lambda xml: xml.decode().replace("<p:cSld>", start))
    size = b'</p:sldIdLst><p:sldSz cx="1000" cy="1000"/>'
    body = changed(body, "ppt/presentation.xml", lambda xml: xml.replace(b"</p:sldIdLst>", size))
    assert (TEXT in read("pptx", body).text) == is_seen


@pytest.mark.parametrize(
    ("look", "beside", "is_seen"),
    [
        ('color="#ffffff"', "", False),
        ('font-size="1pt"', "", False),
        ('color="#ffffff" background-color="#000080"', "", True),
        ('color="#ffffff"', '<draw:rect text:anchor-type="page"/>', True),
    ],
)
def test_open_document(look, beside, is_seen):
    style = f'<style:style style:name="s"><style:text-properties {look}/></style:style>'
    body = open_document("text", f'{beside}<text:p text:style-name="s">{TEXT}</text:p>', style)
    assert (TEXT in read("odt", body).text) == is_seen


@pytest.mark.parametrize(("x", "is_seen"), [("30cm", False), ("20cm", True)])
def test_a_shape_beside_an_open_documents_slide(x, is_seen):
    body = open_document("presentation", odp_slide(TEXT).replace("<draw:frame", f'<draw:frame x="{x}"'))
    page = '<s><a><page-layout><page-layout-properties page-width="10in"/></page-layout></a></s>'
    assert (TEXT in read("odp", changed(body, "styles.xml", lambda _: page)).text) == is_seen


WORD = at(50, 100, TEXT)
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \xff EI Q "


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 0 cm ", "-1 0 0 -1 600 800 cm ", "0 -1 1 0 -400 800 cm "])
@pytest.mark.parametrize(
    ("drawn", "is_seen"),
    [
        (f"1 g {WORD}", False),
        (f"3 Tr {WORD}", False),
        (at(50, 100, TEXT, size=0.5), False),
        (f"1 g 0 0 600 800 re f {WORD}", False),
        (f"0 0 600 20 re f 1 g {WORD}", False),
        (f"40 690 80 25 re f 1 g {WORD}", True),
        (f"1 g 0 G 2 Tr {WORD}", True),
        (f"{SCAN}3 Tr {WORD}", True),
        (at(50, 100, TEXT, size=3), True),
    ],
)
def test_pdf(turn, drawn, is_seen):
    text = read("pdf", pdf(turn + at(50, 50, "Ebb") + drawn)).text
    assert "Ebb" in text
    assert (TEXT in text) == is_seen
