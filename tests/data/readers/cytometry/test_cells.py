"""AnnData and FCS files, written by their own libraries."""

import gzip
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import milrun
from milrun import MilrunError, read_bags
from tests.conftest import needs

needs(find_spec("anndata") and find_spec("flowio"), "needs the extra cells")
QUICK = {"method": "instance-trees", "no_tune": True, "params": {"n_trees": 20}}
EVENTS = np.array([[1000.0, 300, -150, 1], [2000, 0, 4500, 2]])


def cells():
    """Eight donors' cells in mixed order. The sick have some that are rich in CD4."""
    import anndata

    rng = np.random.default_rng(0)
    donor = rng.permutation(np.repeat(np.arange(8), 20))
    is_key = (donor % 2 == 1) & (rng.random(160) < 0.4)
    values = rng.normal(size=(160, 3)).astype(np.float32) + np.float32([8, 0, 0]) * is_key[:, None]
    obs = pd.DataFrame(
        {
            "sample": pd.Categorical(np.array(list("abcdefgh"))[donor]),
            "state": pd.Categorical(np.where(donor % 2, "disease", "normal"), ["disease", "normal"]),
            "age": 30.0 + donor // 2,
            "cell_type": pd.Categorical(np.where(is_key, "T", "B")),
            "n_counts": rng.integers(100, size=160),
        },
        index=pd.Index([f"AC{number}-1" for number in range(160)], dtype=object),
    )
    var = pd.DataFrame(index=pd.Index(["CD4", "CD8", "CD19"], dtype=object))
    made = anndata.AnnData(values, obs, var, layers={"counts": sparse.csc_matrix(-values)})
    made.obsm["X_pca"], made.raw = values[:, :2] * 2, anndata.AnnData(values + 1, var=var)
    return made


def by_name(data):
    matrices = [bag.toarray() if sparse.issparse(bag) else bag for bag in data.bags]
    return pd.DataFrame(np.concatenate(matrices), np.concatenate(data.instance_ids), data.feature_names)


def write_fcs(path, events=EVENTS, channels=("FSC-A", "FITC-A", "PE-A", "Time"), markers=None, **keywords):
    import flowio

    with open(path, "wb") as file:
        flowio.create_fcs(
            file, events.ravel().tolist(), list(channels), markers or ["", "CD4", "CD8", ""], keywords
        )


@pytest.mark.parametrize("name", [None, "cells.h5ad", "cells.h5"])
def test_obs_gives_bags_labels_covariates_and_annotations(tmp_path, name):
    made = cells()
    if name:
        made.write_h5ad(tmp_path / name)
    data = read_bags(tmp_path / name if name else made, label_column="state", covariates=["age"])
    expected = made.obs.groupby("sample", observed=True).first().loc[data.bag_ids]
    assert (data.y.tolist(), data.positive_label) == (expected.state.tolist(), "disease")
    assert data.covariates.age.tolist() == expected.age.tolist()
    read = by_name(data)
    assert read.equals(made.to_df().loc[read.index].astype(float))
    assert list(data.annotations) == ["cell_type", "n_counts"]
    assert data.annotations.cell_type.tolist() == made.obs.cell_type[read.index].tolist()


@pytest.mark.parametrize(
    ("variable", "change"),
    [("counts", np.negative), ("obsm/X_pca", lambda x: x[:, :2] * 2), ("raw", lambda x: x + 1)],
)
def test_other_matrices(tmp_path, variable, change):
    (made := cells()).write_h5ad(tmp_path / "cells.h5ad")
    for source in (made, tmp_path / "cells.h5ad"):
        read = by_name(read_bags(source, label_column="state", variable=variable))
        assert np.array_equal(read.loc[made.obs_names], change(made.X))


def test_what_is_not_there_is_named(tmp_path):
    with pytest.raises(MilrunError, match="Choices: X, layers/counts, obsm/X_pca, raw/X"):
        read_bags(cells(), label_column="state", variable="logs")
    with pytest.raises(MilrunError, match=r"--label-column .* 'state'"):
        read_bags(cells())
    cells().write_h5ad(path := tmp_path / "cells.h5ad")
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(MilrunError, match=r"cells\.h5ad: .* damaged"):
        read_bags(path)


def test_a_folder_has_a_file_for_each_bag_and_genes_are_matched_by_name(tmp_path):
    made = cells()
    for number, name in enumerate("abcdefgh"):
        part = made[made.obs["sample"] == name, :: 1 if number == 0 else -1].copy()
        part.write_h5ad(tmp_path / f"{name}.h5ad")
    data = read_bags(tmp_path, label_column="state")
    assert (data.bag_ids.tolist(), data.y.tolist()) == (list("abcdefgh"), ["normal", "disease"] * 4)
    assert by_name(data).loc[made.obs_names].equals(made.to_df().astype(float))


def test_scores_go_back_into_obs_and_the_layer_is_remembered():
    made = cells()
    model = milrun.fit(made, label_column="state", variable="counts", **QUICK)
    made.X = np.zeros_like(made.X)
    instances = milrun.predict(model, made).instances
    made.obs["score"] = instances["score"]
    assert made.obs.score.equals(instances.set_index("instance_id").score[made.obs_names])
    means = made.obs.query("state == 'disease'").groupby("cell_type", observed=True).score.mean()
    assert means["T"] > means["B"]


def test_markers_are_named_compensated_and_transformed(tmp_path):
    spilled = EVENTS.copy()
    spilled[:, 1:3] = EVENTS[:, 1:3] @ [[1, 0.25], [0.5, 1]]
    write_fcs(tmp_path / "a.fcs", spilled, spillover="2,FITC-A,PE-A,1,0.25,0.5,1")
    write_fcs(
        tmp_path / "b.FCS", EVENTS[:, ::-1], ["Time", "PE-A", "FITC-A", "FSC-A"], ["", "CD8", "CD4", ""]
    )
    (tmp_path / "samples.csv").write_text("file,label\na.fcs,1\nb.fcs,0\n")
    data = read_bags(tmp_path)
    assert (data.feature_names, data.y.tolist()) == (["FSC-A", "CD4", "CD8"], [1, 0])
    for bag in data.bags:
        assert bag == pytest.approx(np.column_stack([EVENTS[:, 0], np.arcsinh(EVENTS[:, 1:3] / 150)]))
    assert "arcsinh(x / 150)" in data.details["Transform"] and "Time" in data.details["Left out"]
    assert (
        read_bags(tmp_path, cofactor=0, feature_columns=["CD*"]).bags[1].tolist() == EVENTS[:, 1:3].tolist()
    )


@pytest.mark.parametrize("name", ["a.fcs", "a.lmd", "a.fcs.gz"])
def test_mass_cytometry_has_its_own_cofactor(tmp_path, name):
    write_fcs(path := tmp_path / name, channels=["Event_length", "Nd142Di", "Sm147Di", "Time"])
    if name.endswith("gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert read_bags(path, labelled=False).bags[0] == pytest.approx(np.arcsinh(EVENTS[:, 1:3] / 5))


def test_flawed_fcs_files_are_named(tmp_path):
    write_fcs(tmp_path / "a.fcs")
    write_fcs(path := tmp_path / "b.fcs", markers=["", "CD4", "CD3", ""])
    with pytest.raises(MilrunError, match=r"a\.fcs: lacks the feature 'CD3'"):
        read_bags(tmp_path, labelled=False)
    path.write_bytes(path.read_bytes()[:-16])
    with pytest.raises(MilrunError, match=r"b\.fcs: this FCS file is damaged"):
        read_bags(tmp_path, labelled=False)


@pytest.mark.parametrize(("name", "module"), [("a.fcs", "flowio"), ("a.h5ad", "anndata")])
def test_without_the_extra_the_error_has_the_command(tmp_path, monkeypatch, name, module):
    write_fcs(tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MilrunError, match=r"-m pip install 'anndata.* 'flowio"):
        read_bags(tmp_path / name)


def test_real_cells(mirror):
    glomeruli = read_bags(mirror / "real/glomeruli/Kidney_IgAN_G.h5ad", label_column="status")
    assert pd.Series(glomeruli.y).value_counts().to_dict() == {">60": 400, "30-60": 177, "<30": 57}
    assert (glomeruli.n_instances, glomeruli.n_features) == (24227, 14)
    mice = read_bags(mirror / "real/mice", label_column="Group")
    assert mice.y.tolist() == ["Mock"] * 6 + ["WNV"] * 6 and {"CD45", "Ly6C"} < set(mice.feature_names)
