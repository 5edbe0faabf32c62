"""Finds and fills prompt templates: a benchmark's own, or those in the user's `prompts` folder."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from table_evals.data.records import MAX_CONFIG_BYTES, read_text
from table_evals.errors import DefinitionError, InputError
from table_evals.files import digest

Templates = Path | Mapping[str, str]  # a folder of NAME.jinja files, or each template's text by its name

METHOD_TEMPLATES = "methods"  # the folder of those that all benchmarks share
_SUFFIX = ".jinja"


def package_folder(name: str) -> Path:
    """Return one of the folders installed beside the core, such as `prompts`. Nothing in it is imported."""
    found = find_spec(f"table_evals.{name}")
    assert found and found.submodule_search_locations, f"table_evals.{name} is not installed"
    return Path(found.submodule_search_locations[0])


def _files(folder: Path) -> dict[str, Path]:
    return {path.name.removesuffix(_SUFFIX): path for path in sorted(folder.glob(f"*{_SUFFIX}"))}


def check_overrides(folder: Path, templates: Mapping[str, Templates]) -> None:
    """Refuse a user's folder that holds a template which no benchmark has, or none at all."""
    valid = [
        f"{benchmark}/{name}{_SUFFIX}"
        for benchmark, own in templates.items()
        for name in (_files(own) if isinstance(own, Path) else own)
    ]
    given = {path.relative_to(folder).as_posix() for path in folder.rglob(f"*{_SUFFIX}")}
    unknown = given.difference(valid)
    if unknown or not given:
        fault = f"has the unknown template {min(unknown)}" if given else "holds no template"
        raise InputError(f"The prompts folder {folder} {fault}. Valid names: {', '.join(valid)}.")


class Prompts:
    """One benchmark's Jinja templates. Values go in as they are, and are never read as templates."""

    def __init__(self, benchmark: str, templates: Templates, overrides: Path | None = None) -> None:
        import jinja2

        own = _files(overrides / benchmark) if overrides else {}
        self._benchmark = benchmark
        self._paths = (_files(templates) if isinstance(templates, Path) else {}) | own
        self._texts = {} if isinstance(templates, Path) else dict(templates)
        for name, path in self._paths.items():
            self._texts[name] = read_text(path, MAX_CONFIG_BYTES).replace("\r\n", "\n")
        by_file = {name + _SUFFIX: text for name, text in self._texts.items()}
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
            return self._jinja.get_template(name + _SUFFIX).render(values)
        except self._error as error:
            where = self._paths.get(name, f"The template `{name}` of {self._benchmark}")
            raise InputError(f"{where}: {error}. Its variables: {', '.join(values) or 'none'}.") from None
