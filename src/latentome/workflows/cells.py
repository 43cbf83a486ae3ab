"""The jobs on single cells."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from anndata import AnnData

from latentome.cells.analysis.design import Design
from latentome.cells.analysis.dots import gene_places
from latentome.cells.analysis.result import analyse_cells
from latentome.cells.model import SISUA
from latentome.data.features import gene_counts
from latentome.errors import InputError, require_count, some
from latentome.io.cells.read import read_cells
from latentome.io.text.marker_tables import read_markers
from latentome.io.text.tables import read_table
from latentome.io.write.h5ad import write_dense
from latentome.store.folders import files_in
from latentome.training.ranks import process_group, rank_and_count
from latentome.training.runtime import pick_device
from latentome.workflows.cell_results import write_results
from latentome.workflows.options import CellFit, CellInput, CellModel, CellResults, CellStates, Common
from latentome.workflows.run import Run, started

_LARGEST_IN_MEMORY = 200 * 2**20


def fit(
    data: list[Path],
    *,
    source: CellInput,
    fitting: CellFit,
    model: CellModel,
    states: CellStates,
    wanted: CellResults,
    common: Common,
) -> list[str]:
    """Returns the findings; none on the ranks of a distributed run that do not write."""
    fitting = with_labels_key(fitting, source)
    with process_group(pick_device(common.device)):
        sisua = SISUA(**asdict(model), **common.runtime)
        if rank_and_count()[0] > 0:
            sisua.fit(read(data, source), **asdict(fitting))
            return []
        with started("cells fit", common, source, fitting, model, states, wanted, data=data) as run:
            return fit_in(run, sisua, read(data, source), fitting=fitting, states=states, wanted=wanted)


def fit_in(
    run: Run, model: SISUA, cells: AnnData, *, fitting: CellFit, states: CellStates, wanted: CellResults
) -> list[str]:
    wanted = replace(wanted, labels_key=fitting.labels_key, unlabeled=fitting.unlabeled)
    # Mistakes in the options should show before the training, and not after it.
    questions = _questions(wanted)
    design = {name: questions[name] for name in ("donor_key", "condition_key", "covariates", "control")}
    Design.of(cells.obs, batch_key=fitting.batch_key, **design)
    if wanted.show_genes:
        gene_places(gene_counts(cells, None)[1], wanted.show_genes)
    if states.n_states is not None:
        require_count("--states", states.n_states, 2)
        if states.n_states > cells.n_obs / 10:
            raise InputError(f"{cells.n_obs} cells are too few for {states.n_states} states. Ask for fewer.")
    model.fit(cells, **asdict(fitting)).save(run.model_folder)
    if not states.no_states:
        model.fit_states(cells, n_states=states.n_states)
    model.fit_map(cells).save(run.model_folder, overwrite=True)
    return _finish(run, model, cells, wanted, questions, is_training_data=True)


def predict_in(run: Run, model: SISUA, cells: AnnData, *, wanted: CellResults, adapt: bool) -> list[str]:
    questions = _questions(wanted)
    if adapt:
        model = model.adapt(cells)
    model.save(run.model_folder)
    return _finish(run, model, cells, wanted, questions, is_training_data=False)


def read(data: list[Path], source: CellInput) -> AnnData:
    first = data[0]
    files = [first / name for name in files_in(first)] if first.is_dir() else [first]
    size = sum(path.stat().st_size for path in files)
    return read_cells(data, **asdict(source), backed=size > _LARGEST_IN_MEMORY)


def _questions(wanted: CellResults) -> dict[str, Any]:
    """The keywords of `analyse_cells`."""
    keywords = asdict(wanted)
    del keywords["denoised"]
    marker_file = keywords.pop("marker_file")
    markers = None if marker_file is None else read_markers(marker_file)
    return {"test_expression": not keywords.pop("no_expression"), "markers": markers} | keywords


def _finish(
    run: Run, model: SISUA, cells: AnnData, wanted: CellResults, questions: dict[str, Any], *, is_training_data: bool
) -> list[str]:
    analysis = analyse_cells(model, cells, is_training_data=is_training_data, **questions)
    if wanted.denoised:
        # Too large to be part of the analysis, so it goes from the model to the file a few cells at a time.
        write_dense(run.folder / "denoised.h5ad", cells.obs_names, model.genes, model.denoise_in_chunks(cells))
    return write_results(run, analysis, cells)


def with_labels_key(fitting: CellFit, source: CellInput) -> CellFit:
    """A table of labels is given to be learnt, so its column must be known."""
    if source.labels is None or fitting.labels_key is not None:
        return fitting
    table = read_table(source.labels).text
    classes = [name for name in table if table[name].nunique() <= table[name].count() / 2]
    if len(classes) != 1:
        raise InputError(
            f"Say which column of {source.labels} holds the labels, with --labels-key: {some(table.columns, 20)}."
        )
    return replace(fitting, labels_key=classes[0])
