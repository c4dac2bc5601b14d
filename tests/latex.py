"""Compiling tables, as a paper would."""

import re
import subprocess
from pathlib import Path

from tests.commands import installed
from tests.files import write


def compiled(tables, options=""):
    body = "\\clearpage\n".join(tables)
    head = (
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    )
    write("paper.tex", f"{head}\n{body}\\end{{document}}\n")
    installed("pdftotext")
    command = [installed("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    outcome = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert outcome.returncode == 0, outcome.stdout
    log = Path("paper.log").read_text(errors="replace")
    assert not re.search(r"Missing character|Float too large|Overfull \\vbox", log), log
    return Path("paper.pdf")
