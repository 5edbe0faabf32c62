"""TAT-QA's `evaluate` metric."""

from table_evals.answers import golds
from table_evals.answers.averages import mean
from table_evals.answers.rule_sets import is_paper
from table_evals.api import MetricSpec
from table_evals.benchmarks.tatqa import reply as tatqa_reply
from table_evals.benchmarks.tatqa import rules as tatqa
from table_evals.dataset_builders.tatqa import read_gold


def _compute(
    predictions: list[str | None], references: list[str], rules: str = "paper", questions: list[str] | None = None
) -> dict[str, float]:
    """Takes replies, golds as JSON text, `rules` and perhaps `questions`.

    Returns exact_match, f1, scale and answered.
    """
    score = tatqa.paper if is_paper(rules) else tatqa.corrected
    wanted = golds.read_references(read_gold, references)
    answers = list(map(tatqa_reply.read, predictions, wanted, golds.questions_for(references, questions)))
    scores = [score(answer.items, answer.scale, gold) for answer, gold in zip(answers, wanted, strict=True)]
    means = {name: mean(getattr(one, name) for one in scores) for name in tatqa.TatqaScore._fields}
    return means | {"answered": mean(any(answer.items) for answer in answers)}


TATQA_F1 = MetricSpec(
    name="tatqa_f1",
    description="Exact match and F1 between the answer and scale of a reply and those of a TAT-QA gold.",
    citation="Zhu et al., TAT-QA, ACL 2021",
    example=(
        "Answer: 48.6 million Scale: million",
        '{"answer": 48.6, "answer_type": "arithmetic", "scale": "million"}',
    ),
    write_value=lambda answer: tatqa_reply.from_value(answer).to_data(),
    compute=_compute,
)
