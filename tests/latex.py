"""Compiling tables, as a paper would."""

import subprocess
from pathlib import Path

from tests.commands import installed
from tests.files import write


def compiled(tables):
    body = "\\clearpage\n".join(tables)
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    write("paper.tex", f"{head}\n{body}\\end{{document}}\n")
    installed("pdftotext")
    command = [installed("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    outcome = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert outcome.returncode == 0, outcome.stdout
    assert "Missing character" not in Path("paper.log").read_text(errors="replace")
    return Path("paper.pdf")
