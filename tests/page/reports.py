"""What the report with slices is made of."""

from tests.files import overconfident

NAME = r"+_a|b <i>$\x$ & 5%"
LABELS = [
    f"Step {chr(90 - at)}" + " of a scale whose names are LONG" * (at % 3) for at in range(11)
]
ATTACK = "</script><img src=x onerror=\"document.title='taken'\"> zebra"
TEXTS = {
    3: "They will relocate.",
    4: "A Cat sat.\nThe cat (a+b) left.",
    5: "هذه جملة عربية!",
    6: '=1+1, "quoted" écat',
    7: ATTACK,
    8: "Don\u2019t كَتَبَ 我的猫很好",
}
COUNTS, PROBS = overconfident(80, len(LABELS))

LONG = "A VERY LONG NAME WITH WIDE WORDS " * 3 + "org/" + "W" * 60 + " the end"
FORMULAS = ["=1+1", "+1", "-a", "@a", "\t1", "\r1", "\n=1", " =1", "\x01=1", "\ufeff=1", "\uff1d1"]
PLAIN = ["a\r=1+1", "a\n=1+1", "a\r\n=1", "a;=1", "a\t=1", 'a",=1', "a\u2028=1", "-1.5", "a=1"]
AWKWARD = {text: f"'{text}" for text in FORMULAS} | {text: text for text in PLAIN}
"""Texts, and what a CSV file's cell must hold for each."""
