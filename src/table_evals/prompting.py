"""Finds and fills prompt templates: ours, or those in the user's `prompts` folder."""

from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2

from table_evals.data.files import digest
from table_evals.data.records import MAX_CONFIG_BYTES, read_text
from table_evals.errors import InputError


def package_folder(name: str) -> Path:
    """Return one of the data folders installed beside the core, such as `prompts`."""
    return Path(import_module(f"table_evals.{name}").__path__[0])


def _templates_in(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.jinja"))}


class Prompts:
    """One benchmark's templates. Values go in as they are, and are never read as templates."""

    def __init__(self, benchmark: str, overrides: Path | None = None) -> None:
        paths = _templates_in(package_folder("prompts"))
        own = _templates_in(overrides) if overrides else {}
        if overrides and (not own or set(own) - set(paths)):
            fault = f"has the unknown template {min(set(own) - set(paths))}" if own else "holds no template"
            raise InputError(f"The prompts folder {overrides} {fault}. Valid names: {', '.join(paths)}.")
        self._paths = {
            Path(name).name: path for name, path in (paths | own).items() if Path(name).parent.name == benchmark
        }
        texts = {name: read_text(path, MAX_CONFIG_BYTES).replace("\r\n", "\n") for name, path in self._paths.items()}
        self.overridden = any(Path(name).parent.name == benchmark for name in own)
        self.signature = f"{'user' if self.overridden else 'ours'}-{digest(texts, 8)}"
        self._jinja = jinja2.Environment(
            loader=jinja2.DictLoader(texts), undefined=jinja2.StrictUndefined, trim_blocks=True, auto_reload=False
        )

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._jinja.get_template(f"{name}.jinja").render(values)
        except jinja2.TemplateError as error:
            known = ", ".join(values) or "none"
            raise InputError(f"{self._paths[f'{name}.jinja']}: {error}. Its variables: {known}.") from None
