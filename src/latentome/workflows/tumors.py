"""The jobs on tumour cohorts."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from anndata import AnnData

from latentome.errors import InputError
from latentome.io.cohort.read import read_cohort
from latentome.io.text.gene_sets import read_gene_sets
from latentome.report.panel_page import describe_panel
from latentome.tumors.analysis.panel import reduce_to_panel
from latentome.tumors.analysis.questions import Questions
from latentome.tumors.analysis.result import answer, with_any_of
from latentome.tumors.model import VQRIM
from latentome.tumors.preparation.choosing import offered_omics
from latentome.workflows.load import load
from latentome.workflows.options import CohortFit, CohortInput, CohortModel, CohortResults, Common
from latentome.workflows.run import Run, started
from latentome.workflows.tumor_results import write_results


def fit(
    mrna: Path | None,
    *,
    source: CohortInput,
    model: CohortModel,
    fitting: CohortFit,
    wanted: CohortResults,
    common: Common,
) -> list[str]:
    """Returns the findings."""
    with started("tumors fit", common, source, model, fitting, wanted, mrna=mrna) as run:
        vqrim = VQRIM(**asdict(model), **common.runtime)
        return fit_in(run, vqrim, read_cohort(mrna, **asdict(source)), fitting, wanted)


def fit_in(run: Run, model: VQRIM, cohort: AnnData, fitting: CohortFit, wanted: CohortResults) -> list[str]:
    kinds = [omic.name for omic in offered_omics(cohort, fitting.fit_omics or None)]
    cohort = with_any_of(cohort, kinds)
    questions = questions_of(cohort, wanted, fitting.anchors_key)
    keywords: dict[str, Any] = asdict(fitting) | {"pretrain": [read_cohort(path) for path in fitting.pretrain]}
    model.fit(cohort, omics=keywords.pop("fit_omics") or None, **keywords)
    if questions.established is not None:
        model = model.remember_labels(cohort, questions.established)
    if questions.outcome is not None:
        model = model.remember_survival(
            cohort, endpoint=wanted.endpoint, time=wanted.time, event=wanted.event, max_follow_up=wanted.max_follow_up
        )
    model.save(run.model_folder)
    return write_results(run, answer(model, cohort, questions, is_training_data=True))


def predict_in(run: Run, model: VQRIM, cohort: AnnData, *, wanted: CohortResults, adapt: bool) -> list[str]:
    cohort = with_any_of(cohort, list(model.omics.index))
    questions = questions_of(cohort, wanted)
    if adapt:
        model = model.adapt(cohort)
    model.save(run.model_folder)
    return write_results(run, answer(model, cohort, questions, is_training_data=False))


def panel(folder: Path, mrna: Path | None, *, n_genes: int, source: CohortInput, common: Common) -> list[str]:
    """Returns the findings."""
    model = load(folder, device=common.device, n_threads=common.threads)
    if not isinstance(model, VQRIM):
        raise InputError(f"{folder} is a model of single cells. A panel needs one of tumours.")
    with started("tumors panel", common, source, model=folder, mrna=mrna, n_genes=n_genes) as run:
        found = reduce_to_panel(model, read_cohort(mrna, **asdict(source)), n_genes=n_genes)
        found.model.save(run.model_folder)
        run.write("panel", found.genes)
        run.write("panel_agreement", found.agreement)
        run.write("panel_calls", found.calls.rename_axis("sample"))
        page = run.page("A panel of genes")
        describe_panel(page, found)
        return page.write(run.remarks)


def questions_of(cohort: AnnData, wanted: CohortResults, anchors_key: str | None = None) -> Questions:
    keywords: dict[str, Any] = asdict(wanted) | {
        "gene_sets": None if wanted.gene_sets is None else read_gene_sets(wanted.gene_sets)
    }
    return Questions.of(cohort, anchors_key=anchors_key, **keywords)
