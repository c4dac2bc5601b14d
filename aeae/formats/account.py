"""Saying what a file's columns were read as, and which were left unused."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from aeae.formats.field_paths import bare
from aeae.formats.files import KEY
from aeae.formats.labels import NLI_SPELLINGS, label_name
from aeae.system.errors import listed

_DISMISSAL = re.compile(r"(reject|ignor|skip|cancel|discard|exclud|spam|timed.?out)\w*", re.I)
_FEW = 6
_MOST_PARTS = 30
_LONGEST_VALUE = 30


class Contents:
    """Every key of a file, with its values where those are few and short."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, None] | None] = {}

    def note(self, record: dict[str, Any]) -> None:
        for key, value in record.items():
            if self._values.setdefault(key, {}) is None:
                continue
            if isinstance(value, dict) and len(value) <= _MOST_PARTS:
                followed = [self._note(f"{key}.{name}", part) for name, part in value.items()]
                if value and not any(followed):
                    self._values[key] = None
            elif isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
                for element in value:
                    self.note({key: element})
            else:
                self._note(key, value)

    def _note(self, key: str, value: object) -> bool:
        """Whether the key's values are still few."""
        if (seen := self._values.setdefault(key, {})) is None:
            return False
        text = None if isinstance(value, list | dict) else _as_text(value)
        if text is not None and len(text) <= _LONGEST_VALUE:
            seen[text] = None
            if len(seen) <= _FEW:
                return True
        self._values[key] = None
        return False

    def unused(self, used: Collection[str]) -> dict[str, list[str]]:
        """Each other field, and its values if they are few. An object stands as its fields."""
        taken = {bare(part) for key in used for part in (key, *key.split("+"))} | {
            KEY,
            "",
            "scoreboard",
        }
        names = {key: bare(key) for key in self._values}
        parents = {name.rpartition(".")[0] for name in names.values()}
        return {
            key: list(self._values[key] or ())
            for key, name in names.items()
            if name not in taken and name not in parents and name.partition(".")[0] not in taken
        }

    def keys_named(self, names: Collection[str]) -> list[str]:
        """The file's own spelling of these tidy names."""
        return [key for key in self._values if label_name(key) in names]


def account(roles: Mapping[str, Collection[str]], unused: Mapping[str, list[str]]) -> str:
    """One line. `roles` gives the keys that were read as each thing."""
    read = [
        f"{listed(_shown(key) for key in keys)} as {role}" for role, keys in roles.items() if keys
    ]
    left = [
        f"{_shown(key)} ({', '.join(value or 'blank' for value in few)})" if few else _shown(key)
        for key, few in unused.items()
    ]
    more = f", and {len(left) - 40} more" if len(left) > 40 else ""
    return f"read {'; '.join(read)}. Not used: {', '.join(left[:40]) or 'nothing'}{more}"


def suspicions(
    answer_names: set[str], roles: Mapping[str, Collection[str]], unused: Mapping[str, list[str]]
) -> Iterator[str]:
    """Unused fields that look as if they should have counted."""
    answers = list(roles["answers"])
    labels = answer_names | {NLI_SPELLINGS[name] for name in answer_names & NLI_SPELLINGS.keys()}
    numbers = [int(match[0]) for key in answers if (match := re.search("[0-9]+$", key))]
    if len(numbers) > 1 and min(numbers) > 1:  # so the first answer has another name
        firsts = roles.get("the source corpus's label", ())
        unused = {**{key: sorted(labels) for key in firsts}, **unused}
    for key, few in unused.items():
        names = {label_name(value) for value in few} - {""}
        are_labels = all({name, NLI_SPELLINGS.get(name)} & labels for name in names)
        if len(answers) > 1 and names and are_labels:
            joined = shlex.quote("answers=" + "+".join([key, *answers]))
            yield f"{key} holds labels, and is not counted. To count it, give --columns {joined}"
        for value in few:
            if _DISMISSAL.fullmatch(value):
                condition = shlex.quote(f"{key}!={value}")
                yield (
                    f"rows whose {key} is {value} are counted. "
                    f"To leave them out, give --where {condition}"
                )


def _as_text(value: object) -> str:
    return "" if value is None else _shown(str(value))


def _shown(text: str) -> str:
    """On one line, with nothing that a terminal would act on."""
    if text == KEY:
        return "each record's key"
    return text.strip() if text.isprintable() else repr(text)
