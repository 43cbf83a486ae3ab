import gc
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import latentome as lt
from latentome.training.ranks import process_group

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def test_help_imports_nothing_heavy():
    code = (
        "import sys, runpy, atexit; atexit.register(lambda: print(sorted({'torch', 'scanpy', 'pandas'} & "
        "set(sys.modules)))); runpy.run_module('latentome')"
    )
    output = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, check=True).stdout
    assert "predict" in output
    assert output.endswith("[]\n")


def test_cells_fit_writes_a_study(cells_out):
    cells = anndata.read_h5ad(cells_out / "cells.h5ad")
    assert (cells.obs.latentome_best_label.astype(str) == cells.obs.cell_type.astype(str)).mean() > 0.98
    np.testing.assert_allclose(
        pd.read_csv(cells_out / "proteins.csv", index_col=0), cells.obsm["latentome_proteins"], atol=1e-3
    )
    assert (cells.obsm["latentome_proteins_lower"] < cells.obsm["latentome_proteins_upper"]).all(axis=None)
    assert pd.read_csv(cells_out / "pseudobulk.csv", index_col=0).to_numpy().sum() == cells.X.sum()
    assert list(pd.read_csv(cells_out / "cell_counts.csv", index_col=0).sum(axis=1)) == [120] * 6
    assert (pd.read_csv(cells_out / "proportions.csv").fdr < 0.05).sum() == 2
    np.testing.assert_allclose(
        anndata.read_h5ad(cells_out / "denoised.h5ad").X.sum(axis=1), cells.obs.latentome_depth, rtol=1e-3
    )


def test_cells_predict_repeats_the_fits_result(latentome, files, cells_out, tmp_path):
    assert latentome("predict", cells_out / "model", files / "run2.h5ad", "-o", tmp_path / "out") == 0
    again, before = (pd.read_csv(folder / "proteins.csv", index_col=0) for folder in (tmp_path / "out", cells_out))
    np.testing.assert_allclose(again, before.filter(like="run2_", axis=0), atol=2e-3)


def test_a_table_of_labels_is_learnt_without_naming_its_column(latentome, files, tmp_path):
    anndata.read_h5ad(files / "run0.h5ad").obs.cell_type.cat.codes.rename("cluster").to_csv(tmp_path / "labels.csv")
    assert (
        latentome(
            "cells",
            "fit",
            files / "run0.h5ad",
            "--labels",
            tmp_path / "labels.csv",
            "--epochs",
            1,
            "--no-states",
            "-o",
            tmp_path / "out",
        )
        == 0
    )
    assert lt.load(tmp_path / "out/model").labels == ["0", "1", "2"]


def test_tumors_fit_describes_the_subtypes(files, tumors_out):
    calls, clinical = pd.read_csv(tumors_out / "subtypes.csv"), pd.read_csv(files / "clinical.csv")
    assert list(calls.columns[:3]) == ["sample", "label", "confidence"]
    assert calls["sample"][0] == "'=cmd()"
    assert adjusted_rand_score(clinical.subtype, calls.best_label) > 0.97
    assert pd.read_csv(tumors_out / "enrichment.csv").query("direction == 'high'").nsmallest(1, "p")[
        ["subtype", "gene_set"]
    ].to_numpy().tolist() == [["B", "raised in B"]]
    report = (tumors_out / "report.html").read_text()
    assert "Subtype C follows site" in report
    assert "overall survival differs" in report
    record = json.loads((tumors_out / "run.json").read_text())
    assert (
        record["input_sha256"][str(files / "mrna.tsv")] == hashlib.sha256((files / "mrna.tsv").read_bytes()).hexdigest()
    )
    assert any("os_days" in note for note in record["notes"])


def test_a_renamed_model_validates_a_cohort_and_calls_one_patient(latentome, files, tumors_out, tmp_path):
    model = shutil.copytree(tumors_out / "model", tmp_path / "model")
    assert latentome("rename", model, "A=Basal") == 0
    assert (
        latentome("predict", model, files / "mrna.tsv", "--clinical", files / "clinical.csv", "-o", tmp_path / "all")
        == 0
    )
    assert pd.read_csv(tmp_path / "all/replication.csv", index_col=0).loc["Basal", "effect_correlation"] > 0.99
    assert (tmp_path / "all/survival.csv").exists()
    pd.read_csv(files / "mrna.tsv", sep="\t", index_col=0)[["patient5"]].to_csv(tmp_path / "one.csv")
    assert latentome("predict", model, tmp_path / "one.csv", "-o", tmp_path / "one") == 0
    alone, together = (pd.read_csv(tmp_path / name / "subtypes.csv", index_col=0) for name in ("one", "all"))
    pd.testing.assert_frame_equal(alone, together.loc[["patient5"]], atol=1e-4, check_dtype=False)


def test_anchors_are_scored_on_held_out_patients(latentome, files, tmp_path, capsys):
    def held_out_accuracy(*arguments):
        assert latentome("tumors", "fit", *arguments, "--anchors", "trusted", "-o", tmp_path / "out", "--force") == 0
        return int(re.search(r"With their own labels held out, (\d+)%", capsys.readouterr().out)[1])

    assert held_out_accuracy(files / "mrna.tsv", "--clinical", files / "clinical.csv") == 100

    # Labels that mean nothing can be learnt by heart, so only a leak could call them right.
    noise = lt.simulate_cohort(n_patients=40, n_genes=300, shares=(1,))
    noise.to_df().to_csv(tmp_path / "noise.csv")
    labels = pd.Series(np.resize(["x", "y"], 40), noise.obs_names, name="trusted")
    labels.to_csv(tmp_path / "labels.csv")
    assert held_out_accuracy(tmp_path / "noise.csv", "--clinical", tmp_path / "labels.csv") < 70
    by_heart = pd.read_csv(tmp_path / "out/subtypes.csv", index_col=0).best_label
    assert (by_heart == labels).mean() > 0.85


def test_a_command_leaves_the_garbage_collector_as_it_was(latentome, tmp_path):
    assert latentome("rename", tmp_path, "A=B") == 2
    assert gc.isenabled()
    assert gc.get_freeze_count() == 0


def test_the_written_cells_can_be_read_again(files, cells_out):
    given = lt.read_cells(sorted(files.glob("run*.h5ad")))
    assert (lt.read_cells(cells_out / "cells.h5ad").X != given.X).nnz == 0


def test_adapting_calls_a_cohort_of_another_platform(latentome, files, tumors_out, tmp_path, capsys):
    values = pd.read_csv(files / "mrna.tsv", sep="\t", index_col=0)
    offsets = np.random.default_rng(0).normal(0, 3, (len(values), 1))
    (0.3 * (values - values.mean(axis=1).to_numpy()[:, None]) + offsets).to_csv(tmp_path / "array.csv")
    command = "predict", tumors_out / "model", tmp_path / "array.csv", "-o", tmp_path / "out"
    assert latentome(*command) == 0
    assert "--adapt" in capsys.readouterr().err
    assert latentome(*command, "--adapt", "--force") == 0
    expected = pd.read_csv(tumors_out / "subtypes.csv").best_label
    calls = pd.read_csv(tmp_path / "out/subtypes.csv")
    assert (calls.best_label == expected).mean() > 0.97
    assert calls.familiar.mean() > 0.9
    # The model that the run saved is the adapted one.
    assert latentome("predict", tmp_path / "out/model", tmp_path / "array.csv", "-o", tmp_path / "again") == 0


def test_adapting_brings_cells_of_another_platform_back(latentome, files, cells_out, tmp_path):
    cells = anndata.concat([anndata.read_h5ad(path) for path in sorted(files.glob("run*.h5ad"))], index_unique="-")
    rng = np.random.default_rng(0)
    caught = cells.X.toarray() * rng.choice([1, 5], cells.n_vars)
    anndata.AnnData(caught, var=cells.var).write_h5ad(tmp_path / "other.h5ad")
    expected = anndata.read_h5ad(cells_out / "cells.h5ad").obsm["X_latentome"]

    def error(*options):
        out = tmp_path / f"out{len(options)}"
        assert latentome("predict", cells_out / "model", tmp_path / "other.h5ad", "-o", out, *options) == 0
        return np.square(anndata.read_h5ad(out / "cells.h5ad").obsm["X_latentome"] - expected).mean()

    assert error("--adapt") < 0.8 * error()


@pytest.mark.parametrize(("n_patients", "verdict"), [(60, "too few to tell"), (150, "No subtypes were found")])
def test_a_cohort_with_no_subtypes_and_no_clinical_data_gets_a_report(latentome, tmp_path, capsys, n_patients, verdict):
    lt.simulate_cohort(n_patients=n_patients, n_genes=300, shares=(1,)).to_df().to_csv(tmp_path / "flat.csv")
    assert latentome("tumors", "fit", tmp_path / "flat.csv", "-o", tmp_path / "out") == 0
    said = capsys.readouterr().out
    assert verdict in said
    assert "The best division is unconfirmed" in said
    assert set(pd.read_csv(tmp_path / "out" / "levels.csv")["K = 2"]) == {"A.1", "A.2"}


def test_cells_compare(latentome, files, tmp_path):
    runs = files / "run0.h5ad", files / "run4.h5ad"
    assert (
        latentome(
            "cells",
            "compare",
            *runs,
            "--labels-key",
            "cell_type",
            "--epochs",
            20,
            "--threads",
            1,
            "-o",
            tmp_path / "out",
        )
        == 0
    )
    table = pd.read_csv(tmp_path / "out/comparison.csv", index_col=0)
    assert list(table.index) == ["default", "sisua", "movae", "scvae", "scvi", "dca"]
    assert list(table["log-likelihood"].isna()) == [False] * 5 + [True]
    assert (table.F1 > 0.8).all()
    assert pd.read_csv(tmp_path / "out/sweeps.csv").groupby("sweep").size().to_dict() == {
        "gamma": 3,
        "labelled share": 5,
    }


def test_tumors_compare(latentome, files, tmp_path):
    assert (
        latentome(
            "tumors",
            "compare",
            files / "mrna.tsv",
            "--clinical",
            files / "clinical.csv",
            "--epochs",
            1,
            "-o",
            tmp_path / "out",
        )
        == 0
    )
    table = pd.read_csv(tmp_path / "out/comparison.csv")
    assert len(table) == 28
    assert (table[table.features == "our default"].NMI > 0.95).all()


def test_two_ranks_train_one_model(files, tmp_path, new_cells, cells):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    command = [
        "-m",
        "latentome",
        "cells",
        "fit",
        "cells.h5ad",
        "-o",
        "out",
        "--labels-key",
        "cell_type",
        "--no-states",
        "--device",
        "cpu",
    ]
    done = subprocess.run(
        [*launch, *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": LOOPBACK},
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Report:") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cells.h5ad", "out"]
    model = lt.load(tmp_path / "out/model")
    assert len(model.fitted.losses) == model.settings.n_steps(cells.n_obs)
    assert (model.predict_labels(new_cells).label.astype(str) == new_cells.obs.cell_type.astype(str)).mean() > 0.98
    assert model.protein_reliability.correlation.iloc[:-1].min() > 0.8


def test_the_demo_recovers_its_truth(latentome, tmp_path, capsys):
    assert latentome("demo", "-o", tmp_path / "demo", "--threads", 1) == 0
    output = capsys.readouterr().out
    assert "simulated" in output
    assert "5 states were found for 5" in output
    assert "4 subtypes were found for 4" in output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--covariates", "height"], "no column 'height'"),
        (["--subtypes", "1"], "at least 2"),
        (["--keep", "site"], "COLUMN=VALUE"),
        (["--endpoint", "pfi"], "--time and --event"),
        (["--mirna", "absent.csv"], "does not exist"),
        (["--device", "tpu"], "no device"),
    ],
)
def test_a_mistake_exits_with_2_and_leaves_nothing(latentome, files, tmp_path, capsys, options, cause):
    assert (
        latentome(
            "tumors", "fit", files / "mrna.tsv", "--clinical", files / "clinical.csv", "-o", tmp_path / "out", *options
        )
        == 2
    )
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_options_for_the_other_kind_of_model_are_refused(latentome, files, tumors_out, tmp_path, capsys):
    assert latentome("predict", tumors_out / "model", files / "mrna.tsv", "--layer", "x", "-o", tmp_path / "out") == 2
    assert "no use for --layer" in capsys.readouterr().err


def test_a_run_can_go_without_the_survival_that_it_refuses(latentome, files, tumors_out, tmp_path, capsys):
    clinical = pd.read_csv(files / "clinical.csv", index_col=0)
    clinical.assign(os_days=clinical.os_days.where(clinical.os_event == 1)).to_csv(tmp_path / "clinical.csv")
    command = "predict", tumors_out / "model", files / "mrna.tsv", "--clinical", tmp_path / "clinical.csv"
    assert latentome(*command, "-o", tmp_path / "out") == 2
    assert "--endpoint none" in capsys.readouterr().err
    assert latentome(*command, "-o", tmp_path / "out", "--endpoint", "none") == 0
    assert not (tmp_path / "out/survival.csv").exists()


@pytest.mark.parametrize(
    ("device", "n_gpus", "backend", "gpu"),
    [("cpu", 2, "gloo", None), ("cuda", 4, "cpu:gloo,cuda:nccl", 3), ("cuda", 2, "gloo", 1)],
)
def test_the_fourth_of_four_ranks_gets_a_backend_and_a_gpu_that_work(monkeypatch, device, n_gpus, backend, gpu):
    chosen = {"gpu": None}
    for name, value in {"WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "4", "LOCAL_RANK": "3"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_gpus)
    monkeypatch.setattr(torch.cuda, "set_device", lambda number: chosen.update(gpu=number))
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: True)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda name: chosen.update(backend=name))
    monkeypatch.setattr(torch.distributed, "destroy_process_group", lambda: None)
    with process_group(torch.device(device)):
        assert chosen == {"backend": backend, "gpu": gpu}
