"""Small PDF, Office and EPUB files, built for the tests and the benchmark."""

import io
import zipfile

from fetchward_policy import format_of_name
from fetchward_worker.conversion import Source
from fetchward_worker.extract import convert

FONTS = {"roman": "Times-Roman", "bold": "Times-Bold", "code": "Courier"}
OPEN_XML = "http://schemas.openxmlformats.org"
RELATIONSHIPS = f"{OPEN_XML}/officeDocument/2006/relationships"
DUBLIN_CORE = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/"'


def source(kind, **options):
    return Source(format_of_name(f".{kind}"), "", "https://a.test/files/", **options)


def read(kind, body, **options):
    return convert(body, source(kind, **options))


def at(x, y, text, size=10, font="roman"):
    """Draws text, `y` points below the top of a page."""
    return f"BT /{font} {size} Tf {x} {800 - y} Td ({text}) Tj ET "


def lines(y, *texts, x=50, **style):
    return "".join(at(x, y + 12 * n, text, **style) for n, text in enumerate(texts))


def grid(y, *rows, step=110):
    """A table, drawn cell by cell. A newline in a cell starts a line."""
    drawn = ""
    for row in rows:
        drawn += "".join(lines(y, *cell.split("\n"), x=50 + step * n) for n, cell in enumerate(row) if cell)
        y += 4 + 12 * max(cell.count("\n") + 1 for cell in row)
    return drawn


def pdf(*pages, page="", catalog="", trailer="", objects=()):
    """`objects` are numbered from 100, and page n is object 1 + 2n. PDFium needs no table of them."""
    font = "/Type/Font/Subtype/Type1/Encoding/WinAnsiEncoding"
    fonts = "".join(f"/{name}<<{font}/BaseFont/{base}>>" for name, base in FONTS.items())
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    own = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, drawn in enumerate(pages):
        resources = f"/MediaBox[0 0 600 800]/Resources<</Font<<{fonts}>>>>"
        own.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {4 + 2 * n} 0 R{page}>>")
        own.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in [*enumerate(own, 1), *enumerate(objects, 100)])
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("latin-1")


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return file.getvalue()


def changed(body, name, change):
    """The archive with one part passed through `change`, which gives None to remove it."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        parts = {each: archive.read(each) for each in archive.namelist()}
    parts[name] = change(parts.get(name))
    return zipped({each: content for each, content in parts.items() if content is not None})


def _related(*targets):
    listed = "".join(
        f'<Relationship Id="r{n}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for n, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="{OPEN_XML}/package/2006/relationships">{listed}</Relationships>'


def _open_xml(main, parts, related):
    folder, name = main.split("/")
    core = "<dc:title>Tides</dc:title><dc:creator>Port office</dc:creator>"
    core += "<dcterms:created>2024-01-31T12:00:00Z</dcterms:created><dcterms:modified>soon</dcterms:modified>"
    frame = {
        "[Content_Types].xml": f'<Types xmlns="{OPEN_XML}/package/2006/content-types"/>',
        "_rels/.rels": _related(("officeDocument", main), ("core-properties", "docProps/core.xml")),
        "docProps/core.xml": f"<coreProperties {DUBLIN_CORE}>{core}</coreProperties>",
        f"{folder}/_rels/{name}.rels": _related(*related),
    }
    return zipped(frame | parts)


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style=""):
    named = style and f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>'
    return f"<w:p>{named}{''.join(runs)}</w:p>"


def docx(*blocks, styles="", link="https://b.test/"):
    """A hyperlink has the id r1."""
    spaces = f'xmlns:w="{OPEN_XML}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}"'
    styles += '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style>'
    parts = {
        "word/document.xml": f"<w:document {spaces}><w:body>{''.join(blocks)}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {spaces}>{styles}</w:styles>",
    }
    return _open_xml("word/document.xml", parts, [("styles", "styles.xml"), ("hyperlink", link)])


def xlsx(hidden=(), **sheets):
    spaces, parts, listed = f'xmlns="{OPEN_XML}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}"', {}, ""
    for n, (name, rows) in enumerate(sheets.items()):
        cells = ("".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in row) for row in rows)
        data = "".join(f"<row>{row}</row>" for row in cells)
        parts[f"xl/{name}.xml"] = f"<worksheet {spaces}><sheetData>{data}</sheetData></worksheet>"
        state = "hidden" if name in hidden else "visible"
        listed += f'<sheet name="{name}" sheetId="{n + 1}" state="{state}" r:id="r{n}"/>'
    parts["xl/workbook.xml"] = f"<workbook {spaces}><sheets>{listed}</sheets></workbook>"
    return _open_xml("xl/workbook.xml", parts, [("worksheet", f"{name}.xml") for name in sheets])


def shape(text, attributes=""):
    label = f'<p:nvSpPr><p:cNvPr id="2" name="" {attributes}/><p:cNvSpPr/><p:nvPr/></p:nvSpPr>'
    return f"<p:sp>{label}<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"


def pptx(*slides, hidden=()):
    spaces = f'xmlns:p="{OPEN_XML}/presentationml/2006/main" xmlns:a="{OPEN_XML}/drawingml/2006/main"'
    slide = '<p:sld {} show="{:d}"><p:cSld><p:spTree>{}</p:spTree></p:cSld></p:sld>'.format
    parts = {f"ppt/{n}.xml": slide(spaces, n not in hidden, shapes) for n, shapes in enumerate(slides, 1)}
    related = [("slide", f"/{name}") for name in parts]
    listed = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    spaces += f' xmlns:r="{RELATIONSHIPS}"'
    parts["ppt/presentation.xml"] = f"<p:presentation {spaces}><p:sldIdLst>{listed}</p:sldIdLst></p:presentation>"
    return _open_xml("ppt/presentation.xml", parts, related)


def open_document(kind, body, styles=""):
    """`kind` is text, spreadsheet or presentation."""
    names = {"draw": "drawing"} | {name: name for name in ("office", "style", "text", "table", "presentation", "meta")}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    meta = "<dc:title>Tides</dc:title><meta:initial-creator>Port office</meta:initial-creator>"
    meta += "<dc:date>2024-01-31T12:00:00.123456789</dc:date>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
            "meta.xml": f"<office:document-meta {spaces} {DUBLIN_CORE}>{meta}</office:document-meta>",
        }
    )


def epub(*chapters, css=""):
    numbers = range(len(chapters))
    head = '<?xml version="1.0"?><html><head><title/><link rel="stylesheet" href="a.css"/></head>'
    items = "".join(f'<item id="c{n}" href="part%20{n}.xhtml"/>' for n in reversed(numbers))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    about = "<dc:title>Tides</dc:title><dc:date>2024-01-31</dc:date>"
    about += "<dc:creator>A</dc:creator><dc:creator>B</dc:creator>"
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
            "book/a.opf": f"<package {DUBLIN_CORE}>{about}<manifest>{items}</manifest><spine>{spine}</spine></package>",
            "book/a.css": css,
            **{f"book/part {n}.xhtml": f"{head}<body>{each}</body></html>" for n, each in enumerate(chapters)},
        }
    )


def odp_slide(text, style="shown"):
    box = f"<draw:frame><draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>"
    return f'<draw:page draw:style-name="{style}">{box}</draw:page>'


def ods_sheet(name, rows, style="shown"):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    data = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return f'<table:table table:name="{name}" table:style-name="{style}">{data}</table:table>'


def one_of_each(text):
    return {
        "pdf": pdf(at(50, 50, text)),
        "docx": docx(paragraph(run(text))),
        "xlsx": xlsx(Tides=[[text]]),
        "pptx": pptx(shape(text)),
        "odt": open_document("text", f"<text:p>{text}</text:p>"),
        "ods": open_document("spreadsheet", ods_sheet("Tides", [[text]])),
        "odp": open_document("presentation", odp_slide(text)),
        "epub": epub(f"<p>{text}</p>"),
    }
