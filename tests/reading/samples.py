"""Pages and files for the reading tests, built here rather than downloaded."""

import io
import zipfile

from lagotto.reading.read import read
from lagotto.types import ReadOptions

URL = "https://example.com/docs/page"

PROSE = [
    "The truffle dog works with its nose close to the ground, and it stops to scratch where the scent is "
    "strongest. Handlers learn to read that pause, because a dog that digs will damage the truffle.",
    "Training starts in the first months of life, with scraps of truffle hidden in a sock. The game moves to "
    "the garden, and then to the woods, where the dog must ignore every other smell.",
    "A good season depends on summer rain more than on anything the farmer does. In dry years the harvest "
    "can fall by half, and prices at the winter markets rise to match.",
    "Older dogs often teach younger ones by example. They are worked for two hours at most, since a tired "
    "dog misses the deeper truffles and loses interest in the search.",
]


def read_page(html, content_type="text/html", url=URL, **options):
    body = html if isinstance(html, bytes) else html.encode()
    return read(body, content_type, url, ReadOptions(**options))


def markdown_of(html, **options):
    return read_page(html, **options).content


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def site(middle="", *, prose=PROSE, title="How truffle dogs are trained", head="", after=""):
    """An article among a site's boilerplate, with `middle` between its paragraphs."""
    menu = "".join(f'<li><a href="/section/{n}">Section {n}</a></li>' for n in range(8))
    teasers = "".join(
        f'<li><a href="/story/{n}">Another story that you may like {n}</a></li>' for n in range(5)
    )
    return f"""<!doctype html><html lang="en"><head><title>{title} | Field Notes</title>{head}</head><body>
    <div class="top-bar"><ul class="links">{menu}</ul></div>
    <div class="cookie-banner"><p>We use cookies to improve your experience.
    <a href="/ok">Accept all</a></p></div>
    <div class="page"><article class="post"><h1>{title}</h1>
    <div class="post-body">{paragraphs(prose[:2])}{middle}{paragraphs(prose[2:])}</div></article>{after}
    <div class="sidebar"><h3>Popular posts</h3><ul>{teasers}</ul></div></div>
    <div class="site-footer"><p>© 2024 Field Notes. All rights reserved.</p></div></body></html>"""


def pdf(pages, *, info="", trailer="", turn="1 0 0 1 0 0"):
    """Each page is a list of (x, y, size, text), drawn in that order."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< {info} >>",
    ]
    for lines in pages:
        stream = "\n".join(
            f"q {turn} cm BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET Q" for x, y, size, text in lines
        )
        stream = stream or "q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            f" /Resources << /Font << /F1 3 0 R >> >> >>"
        )
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    file, table = io.StringIO(), []
    file.write("%PDF-1.4\n")
    for number, source in enumerate(objects, 1):
        table.append(f"{file.tell():010} 00000 n \n")
        file.write(f"{number} 0 obj\n{source}\nendobj\n")
    start, size = file.tell(), len(objects) + 1
    file.write(f"xref\n0 {size}\n0000000000 65535 f \n{''.join(table)}")
    file.write(f"trailer\n<< /Size {size} /Root 1 0 R /Info 4 0 R {trailer} >>\nstartxref\n{start}\n%%EOF\n")
    return file.getvalue().encode("cp1252")


def column(lines, x=72, top=700):
    return [(x, top - 12 * number, 10, line) for number, line in enumerate(lines)]


def archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, text in files.items():
            zipped.writestr(name, text)
    return buffer.getvalue()


_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"


def _relation(kind, target):
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="r1" Type="{_RELATIONS}/{kind}" Target="{target}"/></Relationships>'
    )


def _office(main, kind, files):
    types = (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Override PartName="/{main}"'
        f' ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    return archive({"[Content_Types].xml": types, "_rels/.rels": _relation("officeDocument", main), **files})


def docx(text):
    document = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>'
        f"<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>{text}</w:t></w:r></w:p></w:body></w:document>"
    )
    return _office("word/document.xml", "wordprocessingml.document", {"word/document.xml": document})


def xlsx(text):
    space = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    sheets = '<sheets><sheet name="S" sheetId="1" r:id="r1"/></sheets>'
    cells = f'<c r="A1" t="inlineStr"><is><t>{text}</t></is></c><c r="B1"><v>42</v></c>'
    files = {
        "xl/workbook.xml": f"<workbook {space}>{sheets}</workbook>",
        "xl/_rels/workbook.xml.rels": _relation("worksheet", "sheet.xml"),
        "xl/sheet.xml": f'<worksheet {space}><sheetData><row r="1">{cells}</row></sheetData></worksheet>',
    }
    return _office("xl/workbook.xml", "spreadsheetml.sheet", files)


def pptx(text):
    space = (
        f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main"'
        f' xmlns:r="{_RELATIONS}"'
    )
    slides = '<p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst>'
    shape = f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    files = {
        "ppt/presentation.xml": f"<p:presentation {space}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": _relation("slide", "slide.xml"),
        "ppt/slide.xml": f"<p:sld {space}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>",
    }
    return _office("ppt/presentation.xml", "presentationml.presentation", files)


def epub(text):
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
            '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
            '<item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest>'
            '<spine><itemref idref="one"/></spine></package>',
            "one.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>One</h1><p>{text}</p></body></html>',
        }
    )
