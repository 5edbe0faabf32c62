"""The text of a PDF's pages. A long one is shared among processes, since PDFium cannot use threads."""

import json
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pypdfium2

_PAGES_PER_PROCESS = 100  # fewer would not pay for starting one
_MOST_PROCESSES = 8


def _every(pdf: pypdfium2.PdfDocument, first: int, stride: int) -> list[str]:
    texts = []
    for index in range(first, len(pdf), stride):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text:
            texts.append(text.get_text_range().replace("\ufffe", "-"))  # PDFium's mark for a hyphen at a line's end
    return texts


def pages(path: Path, cores: int) -> list[str]:
    with closing(pypdfium2.PdfDocument(path)) as pdf, ExitStack() as stack:
        stride, texts = max(min(cores, _MOST_PROCESSES, len(pdf) // _PAGES_PER_PROCESS), 1), [""] * len(pdf)
        commands = ([sys.executable, "-m", __name__, str(path), str(first), str(stride)] for first in range(1, stride))
        helpers = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for command in commands]
        texts[::stride] = _every(pdf, 0, stride)
        for first, helper in enumerate(helpers, 1):
            texts[first::stride] = json.loads(helper.communicate()[0])
    return texts


if __name__ == "__main__":
    print(json.dumps(_every(pypdfium2.PdfDocument(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))))
