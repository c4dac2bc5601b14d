"""A report's tables and figures, each as files and as the page shows it."""

import base64
from dataclasses import dataclass, replace

from matplotlib.figure import Figure

from aeae.analysis.figures import style
from aeae.analysis.tables.table import Table
from aeae.system.names import apart


@dataclass(frozen=True)
class Image:
    """`key` names its files, and `png` is in Base64."""

    key: str
    caption: str
    png: str
    inches: float


class Exhibits:
    """Gathers `files`, none of which takes another's name. `stamp` goes on each of them."""

    def __init__(self, stamp: str) -> None:
        self.files: dict[str, bytes] = {}
        self._stamp = stamp

    def table(self, table: Table, prefix: str = "") -> Table:
        """The table, with its files' name as its key."""
        stamped = replace(table, key=prefix + table.key)
        if self._stamp:
            stamped = replace(stamped, caption=f"{table.caption.rstrip('.')}. {self._stamp}.")
        forms = {
            "csv": stamped.to_csv(self._stamp),
            "md": stamped.to_markdown(),
            "tex": stamped.to_latex(),
        }
        contents = {kind: text.encode() for kind, text in forms.items()}
        return replace(table, key=self._add("tables", stamped.key, contents))

    def figure(self, name: str, caption: str, figure: Figure) -> Image:
        style.stamp(figure, self._stamp)
        contents = {kind: style.rendered(figure, kind) for kind in ("png", "pdf")}
        png = base64.b64encode(contents["png"]).decode()
        return Image(self._add("figures", name, contents), caption, png, figure.get_figwidth())

    def _add(self, folder: str, name: str, contents: dict[str, bytes]) -> str:
        path = apart(f"{folder}/{name}", {file.rpartition(".")[0] for file in self.files})
        self.files |= {f"{path}.{kind}": content for kind, content in contents.items()}
        return path.removeprefix(f"{folder}/")
