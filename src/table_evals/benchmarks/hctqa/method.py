"""How HCT-QA is asked."""

from table_evals.api import Method, Outcome, Run
from table_evals.api.method import Steps
from table_evals.dataset_builders.hctqa import HctQuestion
from table_evals.runtime.episode import Message, Request


class AuthorsPrompt(Method[HctQuestion]):
    """One request, in the wording that the authors ship. An image gets a prompt of ours."""

    @property
    def format(self) -> str | None:
        return self.spec.params.get("format")

    def signature(self) -> dict[str, object]:
        is_theirs = not self.prompts.overridden and self.format != "image"
        return super().signature() | ({"prompts": "authors"} if is_theirs else {})

    def tables(self, question: HctQuestion) -> str:
        return question.shown(self.format)

    def image(self, question: HctQuestion) -> bytes | None:
        return question.table.image() if self.format == "image" else None

    def first_request(self, question: HctQuestion) -> Request:
        image = self.image(question)
        if image:
            text = self.prompts.render("image", question=question.turns[0].text)
            return self.request("", [Message("user", text, image)])
        table = self.tables(question)
        system = self.prompts.render("system", **question.wording._asdict(), table=table)
        user = self.prompts.render("user", **question.wording._asdict(), table=table)
        return self.request(system, [Message("user", user)], table, glue=" ")

    def episode(self, question: HctQuestion, run: Run) -> Steps:
        yield self.first_request(question)
        return Outcome()
