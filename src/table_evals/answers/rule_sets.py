"""The names of the two rule sets: `paper` is the authors' scorer, and `corrected` removes its faults."""

RULES = ("paper", "corrected")


def is_paper(rules: str) -> bool:
    if rules not in RULES:
        raise ValueError(f"Unknown rules {rules!r}. Valid values: {', '.join(RULES)}.")
    return rules == "paper"
