"""Words a query in English. It names every selected label, and an attribute only if the table shows its name."""

from collections.abc import Sequence

from table_evals.generators.hct.layout import FUNCTION_WORDS
from table_evals.generators.hct.pivot import Axis, Pivot
from table_evals.generators.hct.templates import CellSelection

_EACH = (
    "List the {measure} {fixed} for each of the following, in this order: {varied}.",
    "Give one value for each of these, in order: {varied}. What is the {measure} {fixed} in each case?",
    "Looking at the {measure} {fixed}, what are the separate values (in this order) {varied}?",
)
_TWO_STATISTICS = (
    "Take the {measure} {fixed} for each of the following: {varied}. Give the {f} of these values, and then the {g}.",
    "What are the {f} and the {g}, in that order, of the {measure} {fixed} over these cases: {varied}?",
)
_WORDINGS = {
    1: (
        "What is the {measure} {row} {column}?",
        "Give the {measure} {column} {row}.",
        "According to the table, what was the {measure} {row} {column}?",
    ),
    2: _EACH,
    3: _EACH,
    4: _TWO_STATISTICS,
    5: (
        "What is the {f} {measure} {row}, taken over all columns{under}?",
        "Over all columns{under}, give the {f} {measure} {row}.",
    ),
    6: (
        "List the {measure} for each of these rows: {row}. For each row in turn, give these columns: {column}.",
        "Give each separate value of the {measure}, row by row, for the rows ({row}) and the columns ({column}).",
    ),
    7: _TWO_STATISTICS,
    8: (
        "Consider the {measure} in these rows: {row}. For each of the columns ({column}), give {column_labels}, "
        "and then the {f} and the {g} over those rows.",
        "For each of the columns ({column}), report {column_labels}, with the {f} and the {g} of the {measure} "
        "over these rows: {row}.",
    ),
    9: (
        "For each {group}, from top to bottom, what is the minimum {measure} {column}? Give the values only.",
        "Give only the values, in the table's order: the lowest {measure} {column} within each {group}.",
    ),
    10: (
        "For each {group}, what is the {f} {measure} {column}? Give its name, then the value.",
        "Name each {group}, with the {f} of the {measure} {column} over its rows.",
    ),
    11: (
        "For each {group} and each of the columns ({column}), give the group's name, {column_labels}, and the {f} "
        "{measure}.",
        "Work out the {f} {measure} of each {group} in each of these columns: {column}. Report every result with "
        "the group's name and {column_labels}.",
    ),
    12: (
        "Among the rows {groups}, what are the {top} {extreme} values of the {measure} {column}, {extreme} first?",
        "Give the {top} {extreme} values of the {measure} {column} over the rows {groups}, from the {extreme} on.",
    ),
    13: (
        "List every value of the {measure} {column} in the rows {groups}, in {order} order.",
        "Sort the values of the {measure} {column} for the rows {groups}, {extreme} first.",
    ),
    14: (
        "In which rows is the {measure} {tested} {beyond} {threshold}? For each, give {row_labels}.",
        "Find every row whose {measure} {tested} is {beyond} {threshold}, and report {row_labels}.",
    ),
    15: (
        "For each row whose {measure} {tested} is {beyond} {threshold}, give {row_labels}, and then its "
        "{measure} {column}.",
        "What is the {measure} {column} in the rows where the {measure} {tested} is {beyond} {threshold}? "
        "For each such row, give {row_labels}, and the value.",
    ),
}


def _mention(axis: Axis, indices: Sequence[int], length: int | None = None, joiner: str = "; ") -> str:
    paths = dict.fromkeys(axis.paths[index][:length] for index in indices)
    mentions = (
        [phrase.replace("{}", label) for phrase, label in zip(axis.phrases, path, strict=False)] for path in paths
    )
    return joiner.join(" ".join(reversed(parts)) for parts in mentions)


def _labels(axis: Axis, kind: str, shown: bool) -> str:
    if shown:
        *others, last = axis.names
        return f"the {kind}'s {', '.join(others)}{' and ' if others else ''}{last}"
    return f"the {kind}'s heading" if len(axis.names) == 1 else f"all {len(axis.names)} of the {kind}'s headings"


def word(query: CellSelection, pivot: Pivot) -> str:
    rows, columns, shown = pivot.rows, pivot.columns, pivot.knobs["names"] == "shown"
    row, column = _mention(rows, query.rows), _mention(columns, query.columns)
    f, g, *_ = (*(FUNCTION_WORDS[name] for name in query.functions), "", "")
    wordings = _WORDINGS[query.template]
    text = wordings[query.variant % len(wordings)].format(
        measure=pivot.domain.measure,
        row=row,
        column=column,
        fixed=row if len(query.rows) == 1 else column,
        varied=column if len(query.rows) == 1 else row,
        f=f,
        g=g,
        under=f" {_mention(columns, query.columns, query.level)}" if query.level else "",
        group=rows.names[0] if shown else "outermost group of rows",
        groups=_mention(rows, query.rows, 1, " and "),
        row_labels=_labels(rows, "row", shown),
        column_labels=_labels(columns, "column", shown),
        top=query.top,
        extreme="highest" if query.descending else "lowest",
        order="descending" if query.descending else "ascending",
        tested=_mention(columns, [query.tested]),
        beyond="above" if query.descending else "below",
        threshold=f"{query.threshold.normalize():f}",
    )
    if query.template >= 9 and pivot.knobs["row_aggregates"] != "none":
        text += " Do not count rows that summarise other rows."
    return text + (" Round an average to 2 decimals." if "avg" in query.functions else "")
