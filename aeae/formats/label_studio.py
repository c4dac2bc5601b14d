"""Label Studio's JSON export: tasks, each with its `data` and its annotators' results."""

from typing import Any


class Questions(dict[str, list[Any]]):
    """Each question's answers. An annotation that gives none, or was cancelled, is `SKIPPED`."""


SKIPPED = "(skipped)"
ANNOTATORS = "annotators"
"""The field that lists who gave each of an item's answers, here as in LeWiDi's files."""


def is_task(record: dict[str, Any]) -> bool:
    annotations = record.get("annotations")
    return (
        isinstance(annotations, list)
        and isinstance(record.get("data"), dict)
        and all(
            isinstance(one, dict) and isinstance(one.get("result"), list) for one in annotations
        )
    )


def as_item(task: dict[str, Any]) -> dict[str, Any]:
    """The task with its data's fields among its own, and its annotations by question."""
    answered = [_answers(one) for one in task["annotations"]]
    names = dict.fromkeys(name for answers in answered for name in answers)
    questions = Questions({name: [one.get(name, SKIPPED) for one in answered] for name in names})
    data = task["data"]  # its `id` is the user's own, and the task's is Label Studio's
    rest = {f"task.{key}" if key in data else key: task[key] for key in task if key != "data"}
    people = [_person(one.get("completed_by")) for one in task["annotations"]]
    known = {ANNOTATORS: people} if any(one is not None for one in people) else {}
    return known | rest | data | {"annotations": questions}


def _person(user: Any) -> Any:
    """An export gives a user's number, or the whole user."""
    return user.get("id") if isinstance(user, dict) else user


def _answers(annotation: dict[str, Any]) -> dict[str, Any]:
    answers = {}
    for result in [] if annotation.get("was_cancelled") else annotation["result"]:
        value = result.get("value") if isinstance(result, dict) else None
        if isinstance(value, dict) and value.keys() & {"choices", "rating"}:
            answers[str(result.get("from_name"))] = value.get("choices", value.get("rating"))
    return answers
