"""Tables, the forms that people save them in, and ways to damage them."""

import csv
import gzip
import io
import json

import numpy as np
import pyarrow
import pyarrow.parquet
from hypothesis import strategies as st

from aeae.formats import read_pairs, read_predictions, read_votes
from tests.files import NLI, named


def delimited(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def parquet(rows, metadata=None):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, metadata=metadata), file)
    return file.getvalue()


def with_decimal_commas(rows):
    return [
        {k: str(v).replace(".", ",") if isinstance(v, float) else v for k, v in row.items()}
        for row in rows
    ]


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


FORMS = {
    "jsonl": lambda rows: lines(rows).encode(),
    "jsonl, BOM, CRLF and blank lines": lambda rows: (
        lines(rows).replace("\n", "\r\n\r\n").encode("utf-8-sig")
    ),
    "json": lambda rows: json.dumps(rows).encode(),
    "json, indented, UTF-16": lambda rows: json.dumps(rows, indent=2).encode("utf-16"),
    "csv": lambda rows: delimited(rows).encode(),
    "csv, Windows-1252": lambda rows: delimited(rows).encode("cp1252"),
    "csv, title": lambda rows: f"Votes, by item\n\n{delimited(rows)},,,\n".encode(),
    "csv, untidy header": lambda rows: delimited(
        [{f" {k.upper()} ": v for k, v in row.items()} for row in rows]
    ).encode(),
    "csv, index": lambda rows: delimited([{"": at} | row for at, row in enumerate(rows)]).encode(),
    "csv, semicolons": lambda rows: delimited(with_decimal_commas(rows), delimiter=";").encode(),
    "tsv, UTF-16": lambda rows: delimited(rows, delimiter="\t").encode("utf-16"),
    "tsv, all quoted": lambda rows: delimited(rows, delimiter="\t", quoting=csv.QUOTE_ALL).encode(),
    "parquet": parquet,
}
sentences = st.sampled_from(["n/a", "null", "NA", "7"]) | st.text("ab \"',;é€", min_size=1).map(
    lambda s: f"{s.lstrip()}."
)
votes = st.lists(st.integers(0, 9), min_size=3, max_size=3).filter(any)
tables = st.lists(st.tuples(sentences, sentences, votes), min_size=1, max_size=5)


def three_files(table):
    pairs, counts, shares = [], [], []
    for at, (premise, hypothesis, row) in enumerate(table):
        pair = {"id": at, "premise": premise, "hypothesis": hypothesis}
        pairs.append(pair | {"label": NLI[np.argmax(row)]})
        counts.append(pair | named(row))
        shares.append({"id": str(at)} | named(np.divide(row, sum(row))))
    return {read_pairs: pairs, read_votes: counts, read_predictions: shares}


SCRAPS = [
    b"",
    b'"',
    b"\n",
    b",",
    b"{",
    b"[]",
    b"null",
    b"-1",
    b"1e999",
    b"\x00",
    b"\xff",
    b"\\ud800",
]


def damaged(whole, trials):
    rng = np.random.default_rng(0)
    for trial in range(trials):
        content = gzip.compress(whole, mtime=0) if trial % 10 == 0 else whole
        at, width = rng.integers(len(content)), rng.choice([0, 1, 3, 9, 10**6])
        yield content[:at] + SCRAPS[trial % len(SCRAPS)] + content[at + width :]
