"""Trains a model on generated table questions with TRL's GRPO, and evaluates it on held-out tables as it goes.

pip install "table-evals[train]"
table-evals generate hct --seed 1 --count 2000 --out sets/hct
python examples/grpo.py --data sets/hct --model Qwen/Qwen2.5-0.5B-Instruct --out runs/grpo

With `--method agent` the model trains with the tools `run_sql` and `run_python`, so its template must take tools.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

import table_evals

TASK = "table_evals_custom"


class TableEvaluation(TrainerCallback):
    """Evaluates the model that is in training: before the first step, and then every so many steps.

    A later evaluation stops as soon as its difference from the first is decided.
    """

    def __init__(self, given: argparse.Namespace) -> None:
        self.given = given

    def evaluate(self, step: int, model: Any, tokenizer: Any) -> None:
        folder = self.given.out / "evaluations"
        figures = table_evals.evaluate(
            (model, tokenizer),
            TASK,
            data=self.given.data,
            split="validation",
            limit=self.given.limit,
            **self.given.asking,
            gen_kwargs={"max_gen_toks": self.given.max_tokens},
            out=folder / f"step-{step}",
            against=folder / "step-0" if step else None,
            label="grpo",
            step=step,
        )[TASK]
        print(f"Step {step}: F1 on held-out tables is {figures['f1']:.3f}")
        if step:
            print(
                "  {difference:+.3f} since step 0, p = {p_value:.2g}, on {share_of_items:.0%} of them".format(**figures)
            )

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self.evaluate(state.global_step, given["model"], given["processing_class"])

    def on_step_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        if state.global_step % self.given.every == 0:
            self.evaluate(state.global_step, given["model"], given["processing_class"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a question set")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", help="by default SmolLM2-135M-Instruct, or Qwen3-0.6B with --method agent")
    parser.add_argument("--method", default="direct", choices=["direct", "cot", "sql", "python", "agent"])
    parser.add_argument("--max-calls", type=int, default=4, help="of tools in a rollout, with --method agent")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--every", type=int, default=50, help="steps between evaluations")
    parser.add_argument("--limit", type=int, default=1000, help="the most questions in an evaluation")
    parser.add_argument("--generations", type=int, default=8, help="completions of each prompt")
    parser.add_argument("--max-tokens", type=int, help="of a completion, with its tools' outputs")
    given = parser.parse_args()
    has_tools = given.method == "agent"
    given.model = given.model or ("Qwen/Qwen3-0.6B" if has_tools else "HuggingFaceTB/SmolLM2-135M-Instruct")
    given.max_tokens = given.max_tokens or {"direct": 128, "agent": 4096}.get(given.method, 1024)
    given.asking = {"method": given.method, "max_steps": given.max_calls if has_tools else None}

    has_gpu = torch.cuda.is_available()
    settings = GRPOConfig(
        output_dir=str(given.out / "checkpoints"),
        max_steps=given.steps,
        num_generations=given.generations,
        per_device_train_batch_size=given.generations,
        max_completion_length=given.max_tokens,
        max_tool_calling_iterations=given.max_calls,
        logging_steps=1,
        bf16=has_gpu,
        use_cpu=not has_gpu,
        report_to="none",
    )
    trainer = GRPOTrainer(
        model=given.model,
        args=settings,
        train_dataset=table_evals.load_dataset(TASK, given.data, split="train", trainer="trl", **given.asking),
        reward_funcs=table_evals.reward(TASK),
        environment_factory=table_evals.environment(TASK) if has_tools else None,
        callbacks=[TableEvaluation(given)],
    )
    trainer.train()
    print(f"For the learning curve: table-evals report {given.out / 'evaluations'} --out curve.html")


if __name__ == "__main__":
    main()
