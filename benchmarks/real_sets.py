"""`python -m benchmarks.real_sets [SET...]`: lay out real data from users' fields for real_data.yaml.

The files come from the folder `real` of the mirror that MILRUN_DATA names, or else from public repositories
at fixed commits. They go to benchmarks/real/, and may not be redistributed. Each set is one function. It
unpacks, and writes a table of labels where the task is not a column of the source; milrun reads the rest.
The molecules need RDKit, and the glomeruli the extra `cells`.
"""

import gzip
import io
import sys
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import requests

from milrun.data.catalogue.download import local_copy
from milrun.data.catalogue.entries import DataFile

FOLDER = Path(__file__).parent / "real"


class Source(NamedTuple):
    """A folder of a repository, and the folder of the mirror that has its files."""

    mirrored: str
    repository: str
    commit: str
    folder: str = ""

    def url(self, name: str) -> str:
        return f"https://raw.githubusercontent.com/{self.repository}/{self.commit}/{self.folder}{name}"

    def _local(self, name: str) -> Path | None:
        return local_copy(DataFile(f"real/{self.mirrored}/{name}", {}, self.url(name)))

    def content(self, name: str, published_as: str | None = None) -> bytes:
        if path := self._local(name):
            return path.read_bytes() if path.name == name else gzip.decompress(path.read_bytes())
        response = requests.get(self.url(published_as or name), timeout=60)
        response.raise_for_status()
        return response.content

    def table(self, name: str, **options: Any) -> pd.DataFrame:
        return pd.read_csv(io.BytesIO(self.content(name)), **options)

    def copy(self, name: str, out: Path) -> Path:
        (out / name).write_bytes(self.content(name))
        return out / name

    def copy_many(self, archive: str, names: Iterable[str], out: Path) -> None:
        """The mirror keeps many small files in one archive. A name that the source lacks is passed over."""
        out.mkdir(exist_ok=True)
        if path := self._local(archive):
            with zipfile.ZipFile(path) as packed:
                for member in packed.namelist():
                    (out / Path(member).name).write_bytes(packed.read(member))
            return
        for name in names:
            try:
                (out / name).exists() or self.copy(name, out)
            except requests.HTTPError as error:
                if error.response.status_code != 404:
                    raise


def tcga(organ: str, out: Path) -> None:
    """Slides as regions of 192 features, with the ten splits of their makers (Chen and others, 2022)."""
    subtyping = partial(
        Source, repository="mahmoodlab/HIPT", commit="780fafaed2e5b112bc1ed6e78852af1fe6714342"
    )
    tables = subtyping("tcga", folder="2-Weakly-Supervised-Subtyping/dataset_csv/")
    splits = subtyping(
        f"tcga/splits_{organ}", folder=f"2-Weakly-Supervised-Subtyping/splits/10foldcv_subtype/tcga_{organ}/"
    )
    features = Source(
        "tcga",
        "mahmoodlab/HIPT",
        "c22f0ecf40fe6bba965e7c79d48808d1cf6a66c8",
        "3-Self-Supervised-Eval/embeddings_slide_lib/vit256mean_tcga_slide_embeddings/",
    )
    slides = pd.read_csv(tables.copy(f"tcga_{organ}_subset.csv.zip", out), usecols=["slide_id"]).slide_id
    features.copy_many(f"{organ}_features.zip", slides.str.removesuffix(".svs") + ".pt", out / "features")
    for number in range(10):
        splits.copy(f"splits_{number}.csv", out)


def colon(out: Path) -> None:
    """Tissue images as pictures of their nuclei, labelled by Sirinukunwattana and others (2016)."""
    source = Source(
        "colon",
        "s2105802-Nelson/COSC2673-A2-Group42",
        "dfd2d6080642339b7da6b0f3ce672111096aee85",
        "Image_classification_data/",
    )
    names = pd.read_csv(source.copy("data_labels_mainData.csv", out)).ImageName
    pictures = source._replace(folder=f"{source.folder}patch_images/")
    pictures.copy_many("patch_images.zip", names, out / "patch_images")


def prostate(out: Path) -> None:
    """SICAPv2's slides as patches of 128 features, by Schmidt and others."""
    patches = Source(
        "prostate",
        "arneschmidt/attention_gp",
        "4847d9c987005551b8ecf2b6158e5b35db4a763e",
        "input/sicapv2/features_128_dims/feature_predictions_split3/",
    ).table("Val.csv")
    slides = patches.drop_duplicates("bag_name").set_index("bag_name")
    patches.filter(like="feature_").assign(
        bag=patches.bag_name,
        label=(patches.bag_label_primary > 0).astype(int),
        fold=patches.bag_name.map(_three_folds(slides.bag_label_primary > 0)),
        instance_label=patches.instance_label.map({0: "0", 1: "1", 2: "1", 3: "1", 4: "unlabelled"}),
    ).to_csv(out / "patches.csv", index=False)


def glomeruli(out: Path) -> None:
    """Kidney biopsies as glomeruli of 14 measurements (Hölscher and others, 2023)."""
    import anndata

    source = Source(
        "glomeruli", "CostaLab/PILOT", "2bc5e0cb66e475216b1e3acbda6f046e26831cfe", "Tutorial/Datasets/"
    )
    biopsies = anndata.read_h5ad(source.copy("Kidney_IgAN_G.h5ad", out)).obs.drop_duplicates("sampleID")
    labels = biopsies[["sampleID"]].assign(reduced=(biopsies.status != ">60").astype(int))
    labels.to_csv(out / "labels.csv", index=False)


def mice(out: Path) -> None:
    """Cells from the brains of six infected mice and six others (Ashhurst and others)."""
    spectre = partial(Source, "mice", "ImmuneDynamics/Spectre")
    details = spectre("b24016e01011ca27e4146da6e497c74424a0ed15", "workflows/Simple discovery/metadata/")
    cells = spectre("6e7fe7f21f1e0d67028822d4b6f7f783c2babbb1", "other/FCS files/")
    (out / "cells").mkdir(exist_ok=True)
    samples = details.table("sample.details.csv")
    for name in samples.Filename:
        cells.copy(name.replace(".csv", ".fcs"), out / "cells")
    samples.assign(fold=_three_folds(samples.Group)).to_csv(out / "labels.csv", index=False)


def loans(out: Path) -> None:
    """Loans as their accounts' earlier transactions (Berka, 1999). Status B or D is bad."""
    Source("loans", "msramalho/feup-ecac", "3bcd642a97c6d473926c926ed4c66309931fef32", "data/original/").copy(
        "trans_test.csv", out
    )
    Source("loans", "caionormando/berka-financial-data-set", "7469b6072f8741a34e0bea86bfff12be041da28f").copy(
        "loan.asc", out
    )


def outcomes(out: Path) -> None:
    """For the TCGA slides: survival (Liu and others, 2018), and a compilation of tumour purities."""
    Source("tcga", "ai4pm/FeatureEngineering", "6470a5cd14e3d9044bbcdaa97a3bf43f0ac832fa").copy(
        "TCGA-CDR-SupplementalTableS1.xlsx", out
    )
    purity = Source("tcga", "monbug/monBUG_march14", "eb21d0563770bb3bfb62dfcc09c04c8f4d563119", "Data/")
    published = "TCGA_purity_estimates_CNA_VAF_ASCAT_ABSOLUTE_and_others.txt"
    (out / "purity.txt").write_bytes(purity.content("purity.txt", published))


def soy(out: Path) -> None:
    """Counties as satellite pixels (Zhu and others, 2021), with the USDA's yields of 2015."""
    source = partial(Source, "soy", "harrisonzhu508/MVBAgg", "cac3039f37801e4f990f05e85eec22411818214c")
    source("notebooks/example/").copy("example_features.csv", out)
    yields = source("data/crops/").table("soybean_yield_2015_2017.csv").query("Year == 2015")
    yields = yields.assign(key=yields.County + "-" + yields.State).drop_duplicates("key", keep=False)
    yields[["key", "Value"]].to_csv(out / "labels.csv", index=False)


def molecules(out: Path) -> None:
    """ChEMBL's molecules (Zankov and others, 2021) as BRICS fragments, in three folds by Murcko scaffold."""
    from rdkit import Chem
    from rdkit.Chem import BRICS, rdFingerprintGenerator
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
    from sklearn.model_selection import GroupKFold

    source = Source(
        "molecules", "cimm-kzn/3D-MIL-QSAR", "099b3b0b8cf5e794174160f183bb338e5ce85662", "datasets/"
    )
    counts = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=1024).GetCountFingerprintAsNumPy
    for name in ("CHEMBL2973", "CHEMBL319"):
        table = source.table(f"{name}.smi", names=["smiles", "bag", "activity"])
        table["group"] = table.smiles.map(MurckoScaffoldSmiles).factorize()[0]
        for fold, (_, test) in enumerate(GroupKFold(3).split(table, groups=table.group)):
            table.loc[test, "fold"] = str(fold)
        table["fragment"] = [sorted(BRICS.BRICSDecompose(Chem.MolFromSmiles(each))) for each in table.smiles]
        rows = table.explode("fragment", ignore_index=True)
        features = pd.DataFrame([counts(Chem.MolFromSmiles(each)) for each in rows.fragment]).add_prefix("f")
        rows[["bag", "activity", "group", "fold"]].join(features).to_csv(out / f"{name}.csv", index=False)


def affinity(out: Path) -> None:
    """Artificial molecules as a few shapes each (Amar, Dooly, Goldman and Zhang, 2001)."""
    source, shapes = (
        Source("affinity", "foxtrotmike/pylemmings", "3d9a5237ae186296b7f7ad788be876221472f2c9"),
        [],
    )
    for split, name in (("train", "LJ-160.166.1"), ("test", "LJ-160.166.1.test")):
        numbers = np.loadtxt(io.BytesIO(source.content(name)))
        width, start = int(numbers[0]), 2
        for number in range(int(numbers[1])):
            end = start + 1 + width * int(numbers[start])
            bag = pd.DataFrame(numbers[start + 1 : end].reshape(-1, width)).add_prefix("f")
            shapes.append(bag.assign(bag=f"{split}{number}", split=split, affinity=numbers[end]))
            start = end + 1
    pd.concat(shapes).to_csv(out / "shapes.csv", index=False)


def _three_folds(classes: pd.Series) -> pd.Series:
    """For a set that is too small for ten: each class's bags are dealt out in turn."""
    return classes.groupby(classes).cumcount() % 3


SETS: dict[str, Callable[[Path], None]] = {
    "lung": partial(tcga, "lung"),
    "kidney": partial(tcga, "kidney"),
    "colon": colon,
    "prostate": prostate,
    "glomeruli": glomeruli,
    "mice": mice,
    "loans": loans,
    "outcomes": outcomes,
    "soy": soy,
    "molecules": molecules,
    "affinity": affinity,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - SETS.keys():
        sys.exit(f"There is no set {min(unknown)!r}. The sets are {', '.join(SETS)}.")
    for name in names or SETS:
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
        SETS[name](FOLDER / name)
        print(FOLDER / name)


if __name__ == "__main__":
    main(sys.argv[1:])
