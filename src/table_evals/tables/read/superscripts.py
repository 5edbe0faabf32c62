"""Raised and lowered text, written so that it does not run into the text beside it."""

_RAISED = dict(
    zip("0123456789+-−–=()abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ", strict=True)
)
_LOWERED = dict(zip("0123456789+-−–=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))


def _shifted(text: str, letters: dict[str, str], mark: str) -> str:
    bare = text.strip()
    is_bracketed = bare.startswith("[") and bare.endswith("]")
    if is_bracketed or not any(letter.isalnum() for letter in bare):
        return text  # `[1]`, `*` and `†` stand apart as they are
    if all(letter in letters or not letter.isalnum() for letter in bare) and "." not in bare:
        return "".join(letters.get(letter, letter) for letter in text)
    return text.replace(bare, f"{mark}({bare})")


def superscript(text: str) -> str:
    """Return text in Unicode's raised letters, or as `^(text)` where Unicode lacks one.

    >>> superscript("1,2"), superscript("-6"), superscript("Q1"), superscript("[3]")
    ('¹,²', '⁻⁶', '^(Q1)', '[3]')
    """
    return _shifted(text, _RAISED, "^")


def subscript(text: str) -> str:
    """Return text in Unicode's lowered letters, or as `_(text)` where Unicode lacks one.

    >>> subscript("2"), subscript("2.5")
    ('₂', '_(2.5)')
    """
    return _shifted(text, _LOWERED, "_")
