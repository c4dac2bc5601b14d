"""Users' text as LaTeX that any engine compiles, as far as that can be done."""

import re
import unicodedata

_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ϵ": "epsilon",
    "ζ": "zeta", "η": "eta", "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu",
    "µ": "mu", "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau",
    "υ": "upsilon", "φ": "varphi", "ϕ": "phi", "χ": "chi", "ψ": "psi", "ω": "omega",
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
_SIGNS = {
    "≥": "geq", "≤": "leq", "≠": "neq", "≈": "approx", "±": "pm", "×": "times", "÷": "div",
    "·": "cdot", "∞": "infty", "→": "rightarrow", "←": "leftarrow", "↔": "leftrightarrow",
    "↑": "uparrow", "↓": "downarrow", "∈": "in", "∪": "cup", "∩": "cap", "ℓ": "ell",
}  # fmt: skip
_NAMED = {
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless",
    ">": "textgreater", "|": "textbar", "`": "textasciigrave", "ß": "ss", "æ": "ae", "Æ": "AE",
    "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i", "…": "dots",
    "°": "textdegree", "†": "dag", "‡": "ddag", "§": "S", "€": "texteuro", "£": "pounds",
    "‘": "textquoteleft", "’": "textquoteright", "“": "textquotedblleft",
    "”": "textquotedblright", "—": "textemdash",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u",
    "\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip

_COMMANDS = (
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # or they would be arguments of the `\\` before them
    | {char: f"$\\{name}$" for char, name in (_GREEK | _SIGNS).items()}
    | {char: f"\\{name}{{}}" for char, name in _NAMED.items()}
    | {char: f"$^{digit}$" for digit, char in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {char: f"$_{digit}$" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"–": "--", "−": "$-$", '"': r"\texttt{\char34}"}
)
_FONT = r"% With no \usepackage{fontspec} \setmainfont{THAT FONT}, they are left blank." + "\n"


def escaped(text: str) -> str:
    """What pdfLaTeX cannot set without more packages is left as it is."""
    pieces = re.split("(?<=-)(?=-)", unicodedata.normalize("NFC", text))  # `--` would be a dash
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def engine_note(source: str) -> str:
    """A comment, if the source has characters that were left as they are."""
    left = "".join(dict.fromkeys(char for char in source if not char.isascii()))
    return left and f"% Needs XeLaTeX or LuaLaTeX, and a font that has these: {left}\n{_FONT}"


def _character(char: str) -> str:
    apart = unicodedata.normalize("NFD", char)
    letter, marks = apart[0], apart[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    return _COMMANDS.get(char, char)
