"""How HCT-QA is asked."""

from table_evals.api import Setup, TaskSpec
from table_evals.dataset_builders.hctqa import HctQuestion
from table_evals.methods import Direct


class AuthorsPrompt(Direct[HctQuestion]):
    """One request, in the wording that the authors ship. An image gets a prompt of ours."""

    glue = " "

    @classmethod
    def table_format(cls, setup: Setup) -> str:
        return setup.spec.params.get("format", "csv")

    @classmethod
    def takes_format(cls, spec: TaskSpec) -> bool:
        return False

    def signature(self) -> dict[str, object]:
        is_theirs = not self.prompts.overridden and self.format != "image" and self.options.method == "direct"
        return super().signature() | ({"prompts": "authors"} if is_theirs else {})

    def system_text(self, question: HctQuestion) -> str:
        if self.format == "image":
            return ""
        return self.prompts.render("system", **question.wording._asdict(), table=self.tables(question))

    def first_text(self, question: HctQuestion, tables: str, asked: str) -> str:
        if self.format == "image":
            return self.prompts.render("image", question=question.turns[0].text)
        return self.prompts.render("user", **question.wording._replace(question=asked)._asdict(), table=tables)

    def later_messages(self, question: HctQuestion) -> list[str]:
        return []
