"""The build step. All metadata is in setup.cfg.

AllenNLP's pins cannot be met on Python 3.11, so it cannot be a dependency. Its two wheels are
unpacked, unmodified and checked by hash, into a folder that `aeae.compat` puts on the path.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
STARTER_FILES = ("training_config/*sonnet", "experiments/*sonnet", "analysis/*.ipynb")

# The user's pip settings reach our own call of pip, which needs their index and certificates.
# Those that say where to install are overruled. pip unpacks in a temporary folder first, so that
# folder's root is the one that changes nothing.
PIP_FLAGS = ("--no-user", "--prefix=", f"--root={Path(tempfile.gettempdir()).anchor}")
PIP_VARIABLES = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_REQUIRE_VENV": "0"}


class Build(build_py):
    def run(self) -> None:
        super().run()
        package = (ROOT if self.editable_mode else Path(self.build_lib)) / "aeae"
        self.unpack_allennlp(package / "compat" / "_upstream")
        if not self.editable_mode:
            self.copy_starter_files(package / "_starter")

    def unpack_allennlp(self, target: Path) -> None:
        shutil.rmtree(target, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--require-hashes"]
        bytecode = "--compile" if self.editable_mode else "--no-compile"
        wheels = ROOT / "aeae" / "compat" / "wheels.txt"
        command = [*pip, *PIP_FLAGS, bytecode, "--target", target, "-r", wheels]
        subprocess.run(command, env=os.environ | PIP_VARIABLES, check=True)
        shutil.rmtree(target / "bin", ignore_errors=True)

    def copy_starter_files(self, target: Path) -> None:
        """What `aeae init` hands out."""
        shutil.rmtree(target, ignore_errors=True)
        for pattern in STARTER_FILES:
            for file in ROOT.glob(pattern):
                (target / file.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(file, target / file.parent.name)


setup(cmdclass={"build_py": Build})
