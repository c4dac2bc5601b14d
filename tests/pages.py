"""Code from the manual's pages."""

import os
import re
import shlex
from pathlib import Path
from unittest.mock import patch

from tests.commands import aeae, allennlp
from tests.files import ROOT, write

_BLOCK = re.compile(r"(?:^<!-- ([^\n]*) -->\n+)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def _blocks(page):
    return _BLOCK.findall((ROOT / "docs" / page).read_text())


def blocks(page, language):
    return [code for _, own, code in _blocks(page) if own == language]


def run_page(page):
    """Run its `sh` and `python` blocks in order. Returns what the commands printed.

    A comment above a block may say `file: NAME`, which saves it, or `not run: WHY`.
    """
    printed, names = [], {}
    for comment, language, code in _blocks(page):
        if comment.startswith("file: "):
            write(comment.removeprefix("file: "), code)
        elif comment.startswith("not run: "):
            continue
        elif language == "python":
            exec(compile(code, page, "exec"), names)
        elif language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            printed += [_run(shlex.split(line, comments=True)) for line in lines]
    return "".join(printed)


def _run(words):
    """In this process, which has imported torch already."""
    match words:
        case []:
            return ""
        case ["export", *settings]:
            os.environ.update(setting.split("=", 1) for setting in settings)
            return ""
        case ["head", "-n", count, file]:
            return "".join(Path(file).read_text().splitlines(keepends=True)[: int(count)])
        case [setting, *command] if "=" in setting:
            with patch.dict(os.environ, [setting.split("=", 1)]):
                return _run(command)
    done = {"aeae": aeae, "allennlp": allennlp}[words[0]](*words[1:])
    assert done.status == 0, f"{shlex.join(words)}\n{done.err}"
    return done.out + done.err
