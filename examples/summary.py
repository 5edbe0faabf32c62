"""Tells in a few lines how a run on a question set went. `make demo` ends with it.

python examples/summary.py RUN
"""

import sys
from pathlib import Path

import table_evals


def main(run: Path) -> None:
    items = table_evals.load_results(run)
    right = items[items["exact_match"] == 1]
    wrong = items[items["exact_match"] < 1]
    print(f"\n{items['model'].iloc[0]} answered {len(right)} of {len(items)} questions correctly.")
    for label, found in (("Right", right), ("Wrong", wrong)):
        for item in found.head(1).itertuples():
            print(f"  {label}: {item.question} It replied {item.reply!r}, and the answer is {item.reference}.")
    cut = (items["reply_cut"] > 0).sum()
    if cut:
        print(f"  Replies that ran to their token limit: {cut}.")
    print(f"Every question and reply is in the report: {(run / 'report.html').resolve()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
