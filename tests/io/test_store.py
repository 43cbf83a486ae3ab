import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentome as lt

SAVED = Path(__file__).parents[1] / "saved_models"


def test_a_reloaded_model_predicts_the_same(sisua, new_cells, vqrim, new_patients, tmp_path):
    for model, query, methods in (
        (sisua, new_cells, ["embed", "denoise", "predict_labels", "predict_states", "predict_protein_intervals"]),
        (vqrim, new_patients, ["embed", "predict_labels"]),
    ):
        model.save(tmp_path / model.KIND)
        loaded = lt.load(tmp_path / model.KIND)
        assert sorted(path.name for path in (tmp_path / model.KIND).iterdir()) == ["model.json", "weights.safetensors"]
        for method in methods:
            np.testing.assert_array_equal(getattr(loaded, method)(query), getattr(model, method)(query))


def test_a_model_names_no_patient(vqrim, tmp_path):
    vqrim.save(tmp_path / "model")
    assert "patient1" not in (tmp_path / "model/model.json").read_text()


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:-20], lambda content: content.replace(b"gene7", b"gene8").replace(b"F32", b"I32")],
)
def test_a_damaged_model_is_refused(vqrim, tmp_path, name, damage):
    vqrim.save(tmp_path / "model")
    path = tmp_path / "model" / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(lt.InputError, match="damaged"):
        lt.load(path.parent)


def test_a_newer_model_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(lt.InputError, match="Upgrade"):
        lt.load(tmp_path)


def test_saving_replaces_only_a_model_and_only_when_asked(vqrim, tmp_path):
    vqrim.save(tmp_path / "model")
    with pytest.raises(lt.InputError, match="overwrite=True"):
        vqrim.save(tmp_path / "model")
    with pytest.raises(lt.InputError, match="will not replace"):
        vqrim.save(tmp_path, overwrite=True)


@pytest.mark.parametrize(
    "folder", sorted(SAVED.glob("format_*/*")), ids=lambda folder: f"{folder.parent.name}/{folder.name}"
)
def test_a_model_of_each_format_still_predicts_what_it_did(folder):
    model, expected = lt.load(folder / "model"), pd.read_csv(folder / "expected.csv", index_col=0)
    if folder.name == "cells":
        query = lt.read_cells(folder / "query.csv")
        found = (
            model.predict_labels(query)
            .join(model.predict_proteins(query))
            .assign(state=model.predict_states(query).label)
        )
    else:
        found = model.predict_labels(lt.read_cohort(folder / "query.csv"))
    pd.testing.assert_frame_equal(found.astype(expected.dtypes), expected, atol=1e-3, check_names=False)
