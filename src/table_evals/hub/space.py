"""The page of a metric's Space. `evaluate`'s own widget cannot choose a rule set or a judge."""

from inspect import signature
from pathlib import Path
from typing import Any

from table_evals.scoring.rules import RULES


def page(folder: Path, name: str) -> Any:
    import evaluate
    import gradio

    def score(prediction: str, reference: str, question: str = "", verdict: str = "") -> dict[str, object]:
        given: dict[str, object] = {"predictions": [prediction], "references": [reference]}
        if "questions" in metric.inputs:
            given["questions"] = [question]
        if is_judged:
            given["judge"] = lambda prompts: [verdict] * len(prompts)
        try:
            return {rules: metric.compute(**given, rules=rules) for rules in RULES}
        except ValueError as error:
            raise gradio.Error(str(error)) from None

    metric = evaluate.load(str(folder / f"{name}.py"), keep_in_memory=True)
    boxes = dict(zip(("Prediction", "Reference"), metric.example, strict=True))
    is_judged = "judge" in signature(metric._compute).parameters
    if "questions" in metric.inputs:
        boxes["Question"] = "Which model is best?"
    if is_judged:
        boxes["A judge's reply"] = "Score: 1.0."
    return gradio.Interface(
        score,
        [gradio.Textbox(text, label=label) for label, text in boxes.items()],
        gradio.JSON(label="Scores"),
        article=(folder / "README.md").read_text(encoding="utf-8").split("---\n", 2)[2],
        title=name,
        flagging_mode="never",
        analytics_enabled=False,
    )
