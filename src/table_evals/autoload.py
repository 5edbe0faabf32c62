"""The import hook by which plain `lm_eval` finds our tasks.

`table_evals.pth` calls `install` whenever Python starts, so this file imports only what is loaded by then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Each of these modules of lm-eval is patched as soon as it has been imported.
_TARGETS = (
    "lm_eval._cli.harness",
    "lm_eval.config.evaluate_config",
    "lm_eval.evaluator",
    "lm_eval.models.vllm_causallms",
    "lm_eval.tasks.manager",
)


class _ImportHook:
    """Waits for one of the targets to be imported, then extends it."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in _TARGETS or os.environ.get("TABLE_EVALS_NO_AUTOLOAD", "") not in ("", "0"):
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _ImportHook))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_extend(module: "ModuleType") -> None:
            execute(module)
            try:
                from table_evals.harness.patches import extend

                extend(module)
            except Exception as error:  # a fault of ours must not break lm-eval for other tasks
                print(f"table-evals could not add its tasks to lm-eval: {error!r}", file=sys.stderr)

        spec.loader.exec_module = execute_and_extend  # type: ignore[method-assign]
        return spec


def install() -> None:
    if not any(isinstance(finder, _ImportHook) for finder in sys.meta_path):
        sys.meta_path.insert(0, _ImportHook())
