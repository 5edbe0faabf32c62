"""The page of a metric's Space. `evaluate`'s own widget cannot choose a rule set or a judge."""

from pathlib import Path
from typing import Any

from table_evals.answers.rule_sets import RULES
from table_evals.api import MetricSpec


def page(metric: Any, spec: MetricSpec, card: Path) -> Any:
    """Return a Gradio page that scores one prediction under each rule set."""
    import gradio

    def score(prediction: str, reference: str, question: str = "", verdict: str = "") -> dict[str, object]:
        given: dict[str, object] = {"predictions": [prediction], "references": [reference]}
        if "questions" in spec.inputs:
            given["questions"] = [question]
        if spec.needs_judge:
            given["judge"] = lambda prompts: [verdict] * len(prompts)
        try:
            return {rules: metric.compute(**given, rules=rules) for rules in RULES}
        except ValueError as error:
            raise gradio.Error(str(error)) from None

    boxes = dict(zip(("Prediction", "Reference"), spec.example, strict=True))
    if "questions" in spec.inputs:
        boxes["Question"] = "Which model is best?"
    if spec.needs_judge:
        boxes["A judge's reply"] = "Score: 1.0."
    return gradio.Interface(
        score,
        [gradio.Textbox(text, label=label) for label, text in boxes.items()],
        gradio.JSON(label="Scores"),
        article=card.read_text(encoding="utf-8").split("---\n", 2)[2],
        title=spec.name,
        flagging_mode="never",
        analytics_enabled=False,
    )
