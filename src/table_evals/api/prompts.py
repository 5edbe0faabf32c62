"""A benchmark's prompt templates, as its method gets them."""

import re
from collections.abc import Mapping
from pathlib import Path

from table_evals.errors import DefinitionError, InputError
from table_evals.files import digest
from table_evals.records import MAX_CONFIG_BYTES, read_text

Templates = Path | Mapping[str, str]  # a folder of NAME.jinja files, or each template's text by its name

METHOD_TEMPLATES = "methods"  # the folder of those that all benchmarks share
AGENT_TEMPLATES = "agent"  # that of the agent's, which are in no other method's signature
JUDGE_TEMPLATES = "judge"  # and that of the judge's prompt, for a benchmark with none of its own
TEMPLATE_SUFFIX = ".jinja"


def template_files(folder: Path) -> dict[str, Path]:
    return {path.name.removesuffix(TEMPLATE_SUFFIX): path for path in sorted(folder.glob(f"*{TEMPLATE_SUFFIX}"))}


class Prompts:
    """One benchmark's Jinja templates. Values go in as they are, and are never read as templates."""

    def __init__(self, benchmark: str, templates: Templates, overrides: Path | None = None) -> None:
        import jinja2

        own = template_files(overrides / benchmark) if overrides else {}
        self._benchmark = benchmark
        self._paths = (template_files(templates) if isinstance(templates, Path) else {}) | own
        self._texts = {} if isinstance(templates, Path) else dict(templates)
        for name, path in self._paths.items():
            self._texts[name] = read_text(path, MAX_CONFIG_BYTES).replace("\r\n", "\n")
        by_file = {name + TEMPLATE_SUFFIX: text for name, text in self._texts.items()}
        self.overridden = bool(own)
        self._checked = set(own)  # a user may leave a variable out on purpose, as for a baseline with no table
        self.signature = f"{'user' if own else 'ours'}-{digest(by_file, 8)}"
        self._error = jinja2.TemplateError
        self._jinja = jinja2.Environment(
            loader=jinja2.DictLoader(by_file), undefined=jinja2.StrictUndefined, trim_blocks=True, auto_reload=False
        )

    def __contains__(self, name: str) -> bool:
        return name in self._texts

    @property
    def names(self) -> list[str]:
        return list(self._texts)

    def require(self, name: str, *variables: str) -> None:
        """Refuse a benchmark's template that does not use each of these, since the model would never see it."""
        if name in self._checked or name not in self:
            return
        for variable in variables:
            if not re.search(rf"\{{[{{%][^}}]*\b{variable}\b", self._texts[name]):
                raise DefinitionError(
                    f"The template `{name}` of {self._benchmark} never uses `{variable}`. It is Jinja, so write "
                    f"{{{{ {variable} }}}}, with two braces on each side."
                )
        self._checked.add(name)

    def render(self, name: str, /, **values: object) -> str:
        """Return the template of this name, filled in."""
        if name not in self:
            known = ", ".join(self._texts) or "none"
            raise InputError(f"The benchmark {self._benchmark} needs a template named `{name}`. It has: {known}.")
        try:
            return self._jinja.get_template(name + TEMPLATE_SUFFIX).render(values)
        except self._error as error:
            where = self._paths.get(name, f"The template `{name}` of {self._benchmark}")
            raise InputError(f"{where}: {error}. Its variables: {', '.join(values) or 'none'}.") from None
