"""Makes the sample documents in this folder.

Needs LibreOffice's `soffice`, the DejaVu fonts, and:

    pip install msoffcrypto-tool openpyxl pillow python-docx python-pptx reportlab
"""

import base64
import datetime
import io
import json
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
from msoffcrypto.format.ooxml import OOXMLFile
from openpyxl.comments import Comment
from PIL import Image, ImageDraw
from pptx.util import Inches
from reportlab import platypus
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

TITLE = "Café report"
INTRODUCTION = "Sales of crème brûlée rose in Zürich and in Málaga during the spring."
ITEMS = ["Order more flour", "Repair the façade", "Print new menus"]
SUBTITLE = "Sales by town"
ROWS = [["Town", "Cups", "Price"], ["Zürich", "120", "4.5"], ["Málaga", "85", "2.25"]]
PASSWORD = "secret"


def picture() -> io.BytesIO:
    """A PNG of a page of text."""
    page = Image.new("1", (1240, 1754), 1)
    ImageDraw.Draw(page).text((150, 150), "Invoice 42 is paid.", font_size=40)
    png = io.BytesIO()
    page.save(png, "PNG")
    png.seek(0)
    return png


def save_as(source: str, extension: str) -> None:
    subprocess.run(["soffice", "--headless", "--convert-to", extension, source], check=True)


def encrypt(source: str, target: str) -> None:
    with open(source, "rb") as plain, open(target, "wb") as encrypted:
        OOXMLFile(plain).encrypt(PASSWORD, encrypted)


def edit_part(source: str, target: str, part: str, content: bytes) -> None:
    with zipfile.ZipFile(source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (parts | {part: content}).items():
            archive.writestr(name, data)


def add_outline_level(style: re.Match[bytes]) -> bytes:
    return style[0] + b"outlinelevel%d\\" % (int(style[1]) - 1)


def text_documents() -> None:
    document = docx.Document()
    document.add_heading(TITLE, 1)
    document.add_paragraph(INTRODUCTION)
    for item in ITEMS:
        document.add_paragraph(item, "List Bullet")
    document.add_page_break()
    document.add_heading(SUBTITLE, 2)
    table = document.add_table(len(ROWS), len(ROWS[0]))
    for row, values in zip(table.rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    # The library's template is large, and LibreOffice drops what is not used of it.
    with tempfile.TemporaryDirectory() as folder:
        document.save(f"{folder}/report.docx")
        for extension in ["docx", "doc", "odt", "rtf"]:
            save_as(f"{folder}/report.docx", extension)
    # LibreOffice leaves out the outline levels by which Word marks headings in RTF.
    rtf = Path("report.rtf")
    rtf.write_bytes(re.sub(rb"\{\\s([12])\\", add_outline_level, rtf.read_bytes()))
    encrypt("report.docx", "password.docx")
    shutil.copy("report.docx", "really-docx.doc")


def workbooks() -> None:
    workbook = openpyxl.Workbook()
    sales = workbook.active
    sales.title = "Q1"
    sales.append(ROWS[0])
    for town, cups, price in ROWS[1:]:
        sales.append([town, int(cups), float(price)])
    sales.append(["Total", "=SUM(B2:B3)"])
    sales.row_dimensions[3].hidden = True

    values = workbook.create_sheet("Détails")
    values.append(["Kind", "Value"])
    values.append(["Date", datetime.date(2024, 2, 29)])
    values.append(["Date and time", datetime.datetime(2024, 12, 31, 23, 59, 59)])
    values.append(["Time", datetime.time(9, 30)])
    values.append(["Sum", "=0.1+0.2"])
    values.append(["Large", 123456789012345])
    values.append(["Negative", -0.000125])
    values.append(["Text", "007 | a\nb"])
    values.append(["Error", "=1/0"])
    values.sheet_state = "hidden"
    with tempfile.TemporaryDirectory() as folder:
        workbook.save(f"{folder}/sales.xlsx")
        for extension in ["xlsx", "xls", "ods"]:
            save_as(f"{folder}/sales.xlsx", extension)
    encrypt("sales.xlsx", "password.xlsx")

    workbook.remove(values)
    sales["A1"].comment = Comment("Check this.", "")
    sales["XFD1048576"] = "The last cell"
    workbook.save("uncalculated-and-sparse.xlsx")


def presentations() -> None:
    deck = pptx.Presentation()
    first = deck.slides.add_slide(deck.slide_layouts.get_by_name("Title and Content"))
    first.shapes.title.text = TITLE
    first.placeholders[1].text = "\n".join(ITEMS)
    first.notes_slide.notes_text_frame.text = INTRODUCTION
    deck.slides.add_slide(deck.slide_layouts.get_by_name("Blank"))
    last = deck.slides.add_slide(deck.slide_layouts.get_by_name("Title Only"))
    last.shapes.title.text = SUBTITLE
    frame = Inches(1), Inches(2), Inches(6), Inches(2)
    table = last.shapes.add_table(len(ROWS), len(ROWS[0]), *frame).table
    for row, values in zip(table.rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    for layout in list(deck.slide_layouts):
        if not layout.used_by_slides:
            deck.slide_layouts.remove(layout)
    deck.save("slides.pptx")
    save_as("slides.pptx", "odp")
    edit_part("slides.pptx", "lost-slide.pptx", "ppt/slides/slide1.xml", b"")


def pdfs() -> None:
    styles = getSampleStyleSheet()
    for name, password in [("report.pdf", None), ("password.pdf", PASSWORD)]:
        story = [
            platypus.Paragraph(TITLE, styles["Heading1"]),
            platypus.Paragraph(INTRODUCTION, styles["Normal"]),
            *(
                platypus.Paragraph(f"{n}. {item}", styles["Normal"])
                for n, item in enumerate(ITEMS, 1)
            ),
            platypus.PageBreak(),
            platypus.Paragraph(SUBTITLE, styles["Heading2"]),
            platypus.Table(ROWS, 100, style=[("GRID", (0, 0), (-1, -1), 1, "black")]),
        ]
        platypus.SimpleDocTemplate(name, encrypt=password, invariant=True).build(story)


def scans() -> None:
    def page(canvas: Canvas, text: str, *, scanned: bool, visible: bool = True) -> None:
        if scanned:
            canvas.drawImage(ImageReader(picture()), 0, 0, 595, 842)
        if text:
            canvas.drawString(72, 750, text, mode=0 if visible else 3)
        canvas.showPage()

    canvas = Canvas("scanned-page.pdf", invariant=True)
    page(canvas, INTRODUCTION, scanned=False)
    page(canvas, "", scanned=True)
    page(canvas, "The invoice on the page before is the last of the year.", scanned=False)
    canvas.save()

    canvas = Canvas("scanned.pdf", invariant=True)
    page(canvas, "", scanned=True)
    canvas.save()

    canvas = Canvas("text-with-scans.pdf", invariant=True)
    page(canvas, "A title over a picture", scanned=True)
    page(canvas, f"Invoice 42 is paid. {INTRODUCTION}", scanned=True, visible=False)
    page(canvas, "", scanned=False)
    canvas.save()


def white_label() -> None:
    canvas = Canvas("white-label.pdf", invariant=True)
    canvas.beginForm("figure")
    canvas.rect(72, 600, 200, 40, fill=True)
    canvas.setFillGray(1)
    canvas.drawString(80, 615, "Kitchen")
    canvas.endForm()
    canvas.drawString(72, 750, INTRODUCTION)
    canvas.doForm("figure")
    canvas.save()


def tight_line() -> None:
    """As TeX sets it: gaps for spaces, in a font whose glyph 32 is something wide."""
    words = ["Packages", "trickle", "down", "to", "testing", "after", "some", "days"]
    text = "BT /F 10 Tf 72 700 Td [" + " -170 ".join(f"({w})" for w in words) + "] TJ ET"
    widths = " ".join(["900", "280"] + ["500"] * 93)
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R"
        " /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Serif /Encoding /WinAnsiEncoding"
        f" /FirstChar 32 /LastChar 126 /Widths [{widths}] >>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    Path("tight-line.pdf").write_text(body + table + end)


def right_to_left() -> None:
    pdfmetrics.registerFont(ttfonts.TTFont("DejaVu", "DejaVuSans.ttf"))
    canvas = Canvas("hebrew.pdf", invariant=True, initialFontName="DejaVu")
    # Glyphs are drawn from the left, so the last letter comes first.
    canvas.drawString(72, 750, "שלום לכל האורחים בבית הקפה"[::-1])
    canvas.showPage()
    # Some writers' order of drawing misleads the converter, as this one does.
    canvas.drawString(72, 750, "שלום לכל האורחים בבית הקפה")
    canvas.save()


def html_table() -> str:
    rows = ("".join(f"<td>{value}</td>" for value in row) for row in ROWS)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def xhtml(body: str) -> str:
    head = '<head><title/><script src="menu.js"/></head>'
    return f'<html xmlns="http://www.w3.org/1999/xhtml">{head}<body>{body}</body></html>'


def pages_and_book() -> None:
    items = "".join(f"<li>{item}</li>" for item in ITEMS)
    first = f"<h1>{TITLE}</h1><p>{INTRODUCTION}</p><ul>{items}</ul>"
    second = f"<h2>{SUBTITLE}</h2>{html_table()}"
    page = f"""<!doctype html><title>{TITLE}</title>
<style>p {{ color: brown }}</style><script>document.title = "Menu"</script>
{first}{second}
<p><img alt="A cup" src="data:image/png;base64,AAAA"> <a href="menu.html" title="Menu">Menu</a>
<a href="data:text/plain;base64,AAAA">Download</a></p>
<table><tr><th rowspan="2">Day<th colspan="2">Hours<tr><th>From<th>To
<tr><td>Monday<td>8<td>18</table>
<nav><a href="/">Home</a></nav><main>The terrace has 40 m<sup>2</sup>.</main>
"""
    Path("report.html").write_text(page, "utf-8")
    Path("report.xhtml").write_text(xhtml(first + second), "utf-8")
    Path("declared-encoding.html").write_text(f'<meta charset="windows-1252">{first}', "cp1252")
    Path("undeclared-encoding.html").write_text(first, "cp1252")
    Path("really-html.xls").write_text(html_table(), "utf-8")

    container = """<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>"""
    package = """<package version="3.0" xmlns="http://www.idpf.org/2007/opf"><metadata/><manifest>
<item id="first" href="first.xhtml" media-type="application/xhtml+xml"/>
<item id="second" href="second.xhtml" media-type="application/xhtml+xml"/>
</manifest><spine><itemref idref="first"/><itemref idref="second"/></spine></package>"""
    with zipfile.ZipFile("report.epub", "w") as book:
        book.writestr("mimetype", "application/epub+zip")
        book.writestr("META-INF/container.xml", container)
        book.writestr("book.opf", package)
        book.writestr("first.xhtml", xhtml(first))
        book.writestr("second.xhtml", xhtml(second))


def notebook() -> None:
    def cell(kind: str, source: str | list[str]) -> dict[str, object]:
        return {"cell_type": kind, "metadata": {}, "source": source}

    def code(source: str, **output: object) -> dict[str, object]:
        return cell("code", source) | {"execution_count": None, "outputs": [output]}

    png = base64.b64encode(picture().read()).decode()
    prose = [f"# {TITLE}\n", "\n", *(f"- {item}\n" for item in ITEMS)]
    table = {"text/html": html_table(), "text/plain": str(ROWS)}
    cells = [
        cell("markdown", prose),
        cell("markdown", f"![Invoice](data:image/png;base64,{png})"),
        code(
            "import cafe\n\ncafe.load()",
            output_type="stream",
            text=["10%\r100%\n", "\x1b[32mrows\x1b[0m\t2\n"],
        ),
        code("cafe.sales()", output_type="display_data", metadata={}, data=table),
        code("cafe.plot()", output_type="display_data", metadata={}, data={"image/png": png}),
        code(
            "print(1 / 0)",
            output_type="error",
            ename="ZeroDivisionError",
            evalue="division by zero",
            traceback=["\x1b[0;31mZeroDivisionError\x1b[0m: division by zero"],
        ),
    ]
    metadata = {"language_info": {"name": "python"}}
    content = {"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": cells}
    Path("analysis.ipynb").write_text(json.dumps(content, indent=1) + "\n")


def zip_bomb() -> None:
    with (
        zipfile.ZipFile("report.docx") as source,
        zipfile.ZipFile("bomb.docx", "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in source.namelist():
            padding = b" " * (100 << 20) if name == "word/document.xml" else b""
            bomb.writestr(name, source.read(name) + padding)


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    text_documents()
    workbooks()
    presentations()
    pdfs()
    scans()
    white_label()
    tight_line()
    right_to_left()
    pages_and_book()
    notebook()
    zip_bomb()
