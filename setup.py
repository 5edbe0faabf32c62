"""Maps the four top-level folders into the package, and ships the `.pth` file of the lm-eval hook."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

HOOK = "table_evals.pth"
FOLDERS = ["dataset_builders", "lm_eval_tasks", "metrics", "prompts"]


class BuildWithHook(build_py):
    def run(self) -> None:
        super().run()
        # An editable wheel ignores `build_lib`: only what lies in `install_lib` is packed.
        target = self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib
        self.mkpath(target)
        self.copy_file(HOOK, str(Path(target) / HOOK))


def data_packages(folder: str) -> list[str]:
    inner = [path.name for path in Path(folder).iterdir() if path.is_dir() and path.name != "__pycache__"]
    return [f"table_evals.{folder}", *(f"table_evals.{folder}.{name}" for name in inner)]


setup(
    cmdclass={"build_py": BuildWithHook},
    packages=find_packages("src") + [name for folder in FOLDERS for name in data_packages(folder)],
    package_dir={"table_evals": "src/table_evals"} | {f"table_evals.{folder}": folder for folder in FOLDERS},
)
