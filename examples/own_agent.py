"""Scores an agent of your own, with its own loop, tool and client, and reports what it spent.

pip install table-evals openai
python examples/own_agent.py --data examples/bakery --model gpt-4o-mini --out runs/own-agent
"""

import argparse
import json
from pathlib import Path

from openai import OpenAI

import table_evals

INSTRUCTION = 'Answer from the tables, by searching them. End with "Answer:" and a JSON list of the values.'
SEARCH = {
    "type": "function",
    "function": {
        "name": "search_rows",
        "description": "Return the first rows of a table that hold some text. An empty text finds any row.",
        "parameters": {
            "type": "object",
            "properties": {"table": {"type": "string"}, "text": {"type": "string"}},
            "required": ["table", "text"],
        },
    },
}


def search_rows(frames: dict, arguments: str) -> str:
    """This tool runs in your own process, so it runs none of the model's code."""
    try:
        given = json.loads(arguments)
        frame = frames[given["table"]]
        holds = frame.map(lambda cell: given["text"].lower() in str(cell).lower())
    except (ValueError, KeyError, TypeError, AttributeError):
        return f"Error: give a text, and one of the tables {list(frames)}."
    return frame[holds.any(axis=1)].head(30).to_csv(index=False)


class SearchAgent:
    def __init__(self, client: OpenAI, model: str, most_steps: int = 6) -> None:
        self.client = client
        self.model = model
        self.most_steps = most_steps

    def __call__(self, turn) -> table_evals.Response:
        frames = {table.name: table.frame() for table in turn.tables}
        columns = {name: list(frame.columns) for name, frame in frames.items()}
        asked = "\n".join([f"Tables: {columns}", turn.context, *turn.earlier, f"Answer this: {turn.text}"])
        chat = [{"role": "system", "content": INSTRUCTION}, {"role": "user", "content": asked}]
        answer = None
        usages = []
        steps = []
        for _ in range(self.most_steps):
            response = self.client.chat.completions.create(model=self.model, messages=chat, tools=[SEARCH])
            usages.append(response.usage)
            message = response.choices[0].message
            if not message.tool_calls:
                answer = message.content
                break
            chat.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                rows = search_rows(frames, call.function.arguments)
                chat.append({"role": "tool", "tool_call_id": call.id, "content": rows})
                steps.append({"title": call.function.name, "code": call.function.arguments, "output": rows})
        return table_evals.Response(
            answer,
            input_tokens=sum(usage.prompt_tokens for usage in usages),
            output_tokens=sum(usage.completion_tokens for usage in usages),
            steps=steps,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a question set")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", help="of a server that speaks OpenAI's API")
    parser.add_argument("--price", help="dollars per million tokens, as IN,OUT")
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()

    agent = SearchAgent(OpenAI(base_url=given.base_url), given.model)
    figures = table_evals.evaluate(
        agent, "table_evals_custom", data=given.data, format="none", concurrency=8, price=given.price, out=given.out
    )
    print(f"F1 is {figures['table_evals_custom']['f1']:.3f}. The report in {given.out} has every step.")


if __name__ == "__main__":
    main()
