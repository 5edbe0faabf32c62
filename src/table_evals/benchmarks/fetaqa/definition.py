"""FeTaQA's definition: BLEU over the whole corpus, with ROUGE and the numbers of each answer."""

from functools import partial
from pathlib import Path

from table_evals.answers.rouge import Rouge, rouge
from table_evals.api import (
    Answering,
    Breakdowns,
    Definition,
    Group,
    Metric,
    Published,
    Reward,
    Score,
    Scorer,
    SplitOptions,
    TaskSpec,
    package_folder,
    read_published,
)
from table_evals.benchmarks.fetaqa import rules
from table_evals.benchmarks.fetaqa.metric import FETAQA_BLEU
from table_evals.benchmarks.fetaqa.worked import WORKED
from table_evals.dataset_builders import fetaqa as builder
from table_evals.methods import Direct


def _paper(answer: str, gold: builder.FetaqaGold) -> Score:
    counts = rules.counts(answer, gold.text)
    values = {"bleu": rules.bleu(counts, rules.orders_in(counts)), **rouge(answer, gold.text)._asdict()}
    return Score(values, statistics={"bleu": counts})


def _corrected(answer: str, gold: builder.FetaqaGold) -> Score:
    counts = rules.counts(rules.fold(answer), rules.fold(gold.text))
    bleu = rules.corrected_bleu(counts, rules.orders_in(counts))
    values = {"bleu_corrected": bleu, "number_f1": rules.number_f1(answer, gold)}
    reason = f"BLEU {bleu:.2f} by itself" if answer else "no answer"
    return Score(values, answer or None, reason, {"bleu_corrected": counts})


DEFINITION = Definition(
    name="fetaqa",
    title="FeTaQA",
    version=2,
    tasks=[TaskSpec("fetaqa")],
    groups=[Group("table_evals_classic", ["fetaqa"]), Group("table_evals_papers", ["fetaqa"])],
    load=lambda task, options: builder.load(options.split),
    question=builder.OpenQuestion,
    options=SplitOptions,
    method=Direct,
    templates=package_folder("prompts") / "fetaqa",
    scorers={
        "paper": Scorer(
            metrics=[Metric("bleu", from_sums=rules.bleu), *map(Metric, Rouge._fields)],
            extract=rules.sentence,
            score=_paper,
            finds_answer=True,
            version=2,
        ),
        "corrected": Scorer(
            metrics=[Metric("bleu_corrected", from_sums=rules.corrected_bleu), Metric("number_f1", by_gold=True)],
            extract=rules.sentence,
            score=_corrected,
            finds_answer=True,
            version=2,
        ),
    },
    write_gold=rules.write_line,
    write_value=rules.write_line,
    answering=Answering(
        label="Answer:",
        task="Answer the user's question from the table shown, which is from Wikipedia.",
        form="The final answer is one full sentence, as Wikipedia would put it.",
        result="The result must be one text: a full sentence that answers the question, built from the cells.",
        worked=WORKED,
    ),
    reward=Reward(name="fetaqa_bleu", obstacle="BLEU is a score of a whole corpus, and one completion has none"),
    evaluate_metrics=[FETAQA_BLEU],
    card=package_folder("dataset_builders") / "cards" / "fetaqa.md",
    breakdowns=Breakdowns(columns=["number_f1"]),
    published=Published(
        scores=partial(read_published, Path(__file__).with_name("published.csv")),
        items={"fetaqa": 2003},
        caveat="A mean of sentence scores, as Table-R1's is, does not compare with the corpus BLEU that is shown here.",
    ),
)
