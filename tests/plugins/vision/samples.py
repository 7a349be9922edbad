"""Images and PDFs with known words in them."""

import base64
import io

import pillow_heif
import pypdfium2
from PIL import Image, ImageDraw, ImageFont

from tests.support.harness import images_in

WORDS = "The boiler service is due on 14 March"
pillow_heif.register_heif_opener()


def printed(text=WORDS, size=(900, 420), points=36, ink="black", ground="white", mode="RGB"):
    image = Image.new(mode, size, ground)
    font = ImageFont.truetype("DejaVuSans.ttf", points)
    ImageDraw.Draw(image).text((points, points / 2), text, fill=ink, font=font, spacing=points / 2)
    return image


def saved(image, kind="PNG", **options):
    image.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def photo(kind="JPEG"):
    """As a phone held upright stores one: on its side, with a note to turn it, and where it was taken."""
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "taken at home"})
    return saved(printed().rotate(90, expand=True), kind, exif=exif.tobytes())


def scan(*texts, kind="PDF"):
    first, *rest = (printed(text) for text in texts)
    return saved(first, kind, save_all=True, append_images=rest, resolution=200)


def typeset(*texts, trailer=""):
    """A PDF whose pages hold text, and no image."""
    kids = " ".join(f"{4 + 2 * place} 0 R" for place in range(len(texts)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(texts)}/Kids[{kids}]/MediaBox[0 0 420 200]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in texts:
        stream = f"BT /F 16 Tf 20 170 Td ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    table += f"trailer\n<</Root 1 0 R/Size {len(objects) + 1}{trailer}>>\n"
    return f"{body}{table}startxref\n{len(body)}\n%%EOF".encode()


def locked():
    return typeset("x", trailer=f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>")


def stamped_scan(stamp):
    """A scanned page, with a line of real text on it."""
    pdf = pypdfium2.PdfDocument(typeset(stamp))
    page, image = pdf[0], pypdfium2.PdfImage.new(pdf)
    image.load_jpeg(io.BytesIO(saved(printed(size=(900, 300)), "JPEG")))
    image.set_matrix(pypdfium2.PdfMatrix().scale(420, 140))
    page.insert_obj(image)
    page.gen_content()
    pdf.save(data := io.BytesIO())
    return data.getvalue()


def joined(*pdfs):
    whole = pypdfium2.PdfDocument.new()
    for pdf in pdfs:
        whole.import_pages(pypdfium2.PdfDocument(pdf))
    whole.save(data := io.BytesIO())
    return data.getvalue()


def pictures_in(request):
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in images_in(request)]


def backend(model, name="eyes", vision=True):
    return {"model": f"openai/{name}", "api_base": model.url, "vision": vision}
