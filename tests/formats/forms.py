"""Votes in every layout, the forms that people save a table in, and ways to damage a file."""

import csv
import gzip
import io
import json

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet


def delimited(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: 0 for row in rows for key in row}), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def parquet(rows, metadata=None):
    file, keys = io.BytesIO(), {key: 0 for row in rows for key in row}
    columns = {key: [row.get(key) for row in rows] for key in keys}
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), file)
    return file.getvalue()


def workbook(*sheets):
    """Each sheet is rows of cells."""
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_cells(text, delimiter=","):
    """Whole numbers become numbers, as they do when a spreadsheet opens the file."""
    rows = csv.reader(io.StringIO(text), delimiter=delimiter)
    return [[int(c) if c.isdecimal() and c.isascii() else c or None for c in row] for row in rows]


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
    "xlsx": lambda rows: workbook(as_cells(delimited(rows))),
}


def _per_item(votes, cells):
    items = dict.fromkeys(item for item, _, _ in votes)
    own = {item: {who: label for at, who, label in votes if at == item} for item in items}
    return [{"id": item, "text": f"A note, “{item}”."} | cells(own[item]) for item in items]


def _counts(answers, labels):
    return {label: list(answers.values()).count(label) for label in labels}


def _shares(answers, labels):
    return {label: count / len(answers) for label, count in _counts(answers, labels).items()}


# From (item, annotator, label) triples and the labels: rows, and the options that settle them.
LAYOUTS = {
    "a row for each answer": lambda votes, labels: (
        [{"item": item, "rater": who, "label": label} for item, who, label in votes],
        {},
    ),
    "answers under other names": lambda votes, labels: (
        [{"post": item, "user": who, "tone": label} for item, who, label in votes],
        {"columns": "id=post,annotator=user,label=tone"},
    ),
    "a column for each label": lambda votes, labels: (
        _per_item(votes, lambda own: _counts(own, labels)),
        {"layout": "counts"},
    ),
    "counts in an object": lambda votes, labels: (
        _per_item(votes, lambda own: {"votes": _counts(own, labels)}),
        {},
    ),
    "shares": lambda votes, labels: (
        _per_item(votes, lambda own: {"soft_label": _shares(own, labels)}),
        {},
    ),
    "lists side by side": lambda votes, labels: (
        _per_item(votes, lambda own: {"annotations": [*own.values()], "annotators": [*own]}),
        {},
    ),
    "a column for each annotator": lambda votes, labels: (
        _per_item(votes, lambda own: own),
        {"layout": "by-item", "columns": "answers=by*"},
    ),
    "a row for each annotator": lambda votes, labels: (
        [
            {"rater": person} | {item: label for item, who, label in votes if who == person}
            for person in dict.fromkeys(who for _, who, _ in votes)
        ],
        {"layout": "by-annotator", "columns": "answers=q*"},
    ),
    "ticks": lambda votes, labels: (
        [
            {"id": item, "rater": who} | {name: int(name == label) for name in labels}
            for item, who, label in votes
        ],
        {"layout": "ticks"},
    ),
}
LABEL_SETS = [["cat", "dog", "fox"], ["no", "yes"], ["1", "2", "3", "4"], ["café", "thé"]]


def random_votes(rng):
    """Triples in which every label is used, and the labels. Some people skip some items."""
    labels = LABEL_SETS[rng.integers(len(LABEL_SETS))]
    items, people, skipping = rng.integers(4, 14), rng.integers(2, 6), rng.choice([0, 0.3])
    pairs = [
        (i, p) for i in range(items) for p in range(people) if not p or rng.random() > skipping
    ]
    chosen = rng.permutation([*labels, *rng.choice(labels, len(pairs) - len(labels))])
    return [
        (f"q{i}", f"by{p}", str(own)) for (i, p), own in zip(pairs, chosen, strict=True)
    ], labels


SCRAPS = [b"", b'"', b"\n", b",", b"{", b"[]", b"null", b"-1", b"1e999", b"\0", b"\xff", b"\\ud800"]


def damaged(whole, trials, seed=0):
    rng = np.random.default_rng(seed)
    for trial in range(trials):
        content = gzip.compress(whole, mtime=0) if trial % 10 == 9 else whole
        at, width = rng.integers(len(content)), rng.choice([0, 1, 3, 9, 10**6])
        yield content[:at] + SCRAPS[rng.integers(len(SCRAPS))] + content[at + width :]
