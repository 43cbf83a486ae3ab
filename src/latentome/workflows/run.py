"""One run of a command: its output folder, which is filled only when the run ends well, and its record."""

import json
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from latentome.errors import InputError, some
from latentome.io.files import checksum
from latentome.io.write.tables import write_csv
from latentome.progress import Remarks, collected_remarks, logger
from latentome.report.page import Page
from latentome.store.folders import beside, files_in, staged
from latentome.store.models import DESCRIPTION, identity_of
from latentome.training.runtime import limited_threads, require_runtime
from latentome.workflows.options import Common, Options

RECORD = "run.json"
_LIBRARIES = ("latentome", "torch", "numpy", "scipy", "pandas", "anndata", "scikit-learn")


@dataclass(frozen=True)
class Run:
    """`folder` is where to write now; it becomes the output folder when the run ends well.

    `data` names the input files for a reader. `applied` is the folder of the saved model that the run was given.
    """

    folder: Path
    remarks: Remarks
    data: str
    applied: Path | None = None
    has_names: bool = True

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"

    def page(self, title: str) -> Page:
        model = ""
        if self.applied is not None:
            model = f"{_short(self.applied.resolve())} (id {identity_of(self.applied)})"
        elif self.model_folder.exists():
            model = f"Saved with this report (id {identity_of(self.model_folder)})"
        # A file may be named after its patient.
        return Page(title, self.folder, self.data if self.has_names else "", model, self.has_names)

    def write(self, name: str, table: pd.DataFrame | None) -> None:
        """As CSV, if there is a table. An index is written if it has a name."""
        if table is not None:
            write_csv(table, self.folder / f"{name}.csv", index_label=table.index.name)


@contextmanager
def started(command: str, common: Common, *options: Options, **arguments: Any) -> Iterator[Run]:
    """Every path among the `options` and the command's other `arguments` is an input."""
    require_runtime(**common.runtime)
    settings = arguments | {name: value for group in options for name, value in asdict(group).items()}
    inputs = [
        path
        for value in settings.values()
        for path in (value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value])
        if isinstance(path, Path)
    ]
    _require_inputs(inputs, common.out)
    start = time.perf_counter()
    staging = staged(common.out, ours=_files_of_earlier_run(common.out), overwrite=common.force, option="--force")
    with staging as folder, collected_remarks() as remarks, limited_threads(common.threads):
        applied = arguments.get("model")
        data = some((_short(path) for path in inputs if path != applied), 4)
        run = Run(folder, remarks, data, applied, has_names=not common.no_names)
        try:
            yield run
            record = {
                "command": command,
                "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
                "seconds": round(time.perf_counter() - start, 1),
                "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
                "seed": common.seed,
                "options": asdict(common) | settings,
                "input_sha256": {str(path): checksum(path) for path in inputs},
                "notes": remarks.notes,
                "warnings": remarks.warnings,
                "files": files_in(folder),
            }
            (folder / RECORD).write_text(json.dumps(record, indent=1, default=str), encoding="utf-8")
        except BaseException:
            if command.endswith("fit") and (run.model_folder / DESCRIPTION).exists():
                kept = run.model_folder.rename(beside(folder, "model"))
                logger.warning("The run did not finish, but the fitted model is kept in %s.", kept)
            raise


def _short(path: Path) -> str:
    """With its folder, which tells one mrna.tsv from another, but not the whole way to it."""
    return "/".join(path.parts[-2:]).removeprefix("/")


def _require_inputs(inputs: list[Path], out: Path) -> None:
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if path.resolve().is_relative_to(out.resolve()):
            raise InputError(f"The input {path} lies in the output folder, and would be replaced. Name another folder.")


def _files_of_earlier_run(out: Path) -> set[str]:
    try:
        return {RECORD, *json.loads((out / RECORD).read_bytes())["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
