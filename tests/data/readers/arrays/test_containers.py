import io
import pickle
import sys

import h5py
import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat
from scipy.io.matlab import MatlabObject

BAGS = [[[1, 200], [3, 4], [0, 2]], [[5, 6]], [[7, 8], [9, 0]], [[2, 2]]]
X = np.concatenate(BAGS).astype(np.uint8)
SIZES = [3, 1, 2, 1]
IDS = np.repeat([1, 2, 3, 4], SIZES)
Y = np.array([1, 0, 1, 0], dtype=np.uint8)
Y_ROWS = np.repeat(Y, SIZES)


def cells(*columns):
    array = np.empty((len(columns[0]), len(columns)), dtype=object)
    for index in np.ndindex(array.shape):
        array[index] = np.asarray(columns[index[1]][index[0]])
    return array


def mat(compress=False, **variables):
    savemat(buffer := io.BytesIO(), variables, do_compression=compress)
    return buffer.getvalue()


def npz(**arrays):
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def prtools():
    fields = np.empty((1, 1), dtype=[(name, object) for name in ("data", "lablist", "nlab", "ident")])
    ident = {"ident": np.arange(7), "milbag": np.repeat(["a", "bb", "c", "d"], SIZES)}
    fields[0, 0] = (X, cells([[[1], [0]], "default"], [[], 1]), 2 - Y_ROWS[:, None], ident)
    return mat(x=MatlabObject(fields, "prdataset"))


def mat73():
    """Transposed arrays, references, a sparse group and a character matrix, behind a 512-byte header."""
    with h5py.File(buffer := io.BytesIO(), "w", userblock_size=512) as file:
        matrix = sparse.csc_array(X)
        file.create_group("x/data").attrs["MATLAB_sparse"] = 7
        file["x/data"].update(data=matrix.data, ir=matrix.indices, jc=matrix.indptr)
        file["#refs#/a"] = np.array([[ord("1"), ord("0")]], dtype=np.uint16)
        file["#refs#/a"].attrs["MATLAB_class"] = np.bytes_("char")
        file["x/lablist"] = np.array([[file["#refs#/a"].ref]], dtype=h5py.ref_dtype)
        file["x"].update({"nlab": 2 - Y_ROWS[None], "ident/milbag": IDS[None]})
    return b"MATLAB 7.3 MAT-file".ljust(512) + buffer.getvalue()[512:]


def struct_array():
    bags = np.empty((1, 4), dtype=[("instance", object), ("label", object)])
    bags[0] = [(np.array(bag), label) for bag, label in zip(BAGS, Y, strict=True)]
    return mat(bags=bags)


CSR = sparse.csr_array(X)
LAYOUTS = {
    "flat": mat(
        features=sparse.csc_array(X * 1.0), bag_ids=IDS, labels=sparse.csc_array([Y_ROWS * 1.0]), comment="é"
    ),
    "flat, compressed and transposed": mat(True, features=X.T, bag_ids=IDS[:, None], labels=Y),
    "object saved as a struct": mat(X=X, XtB=IDS, Y=Y_ROWS, B=[1, 2, 3, 4], YB=Y, YR=Y_ROWS),
    "prtools": prtools(),
    "prtools in 7.3": mat73(),
    "bag and label": mat(data=cells(BAGS, Y)),
    "cell vector": mat(bag=cells(BAGS), labels=Y),
    "cell vector of columns": mat(D=cells([np.transpose(bag) for bag in BAGS]).T, L=Y[:, None]),
    "cell vector with odd names": mat(things=cells(BAGS), truth=Y),
    "struct array": struct_array(),
    "npz": npz(X=X, bag_ids=IDS.astype(str), y=Y_ROWS),
    "npz with sizes": npz(features=X, bag_sizes=SIZES, labels=Y),
    "npz with a label per bag": npz(features=X, bags=IDS, labels=Y),
    "npz with an array per bag": npz(**dict(zip("abcd", BAGS, strict=True)), labels=Y),
    "npz, sparse": npz(
        data=CSR.data, indices=CSR.indices, indptr=CSR.indptr, shape=X.shape, bag_ids=IDS, y=Y
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_detected(read, values, layout):
    data = read(LAYOUTS[layout])
    assert values(data) == BAGS
    assert (data.y.tolist(), data.instance_labels) == ([1, 0, 1, 0], None)
    assert (data.bags[0].dtype, data.y.dtype) == (np.float64, np.int64)


@pytest.mark.parametrize(
    "content",
    [mat(features=X, bag_ids=IDS), mat(data=cells(BAGS)), npz(X=X, bag_ids=IDS)],
    ids=["flat", "cell", "npz"],
)
def test_unlabelled(read, refusal, values, content):
    assert values(read(content, labelled=False)) == BAGS
    assert "no bag labels" in refusal(content)


def test_a_last_column_of_labels_is_no_feature(read, values):
    marks = [[0, 1, 0], [0], [1, 1], [0]]
    marked = [np.column_stack([bag, mark]) for bag, mark in zip(BAGS, marks, strict=True)]
    content = mat(data=cells(marked, 2 * Y.astype(int) - 1))
    data = read(content, warns="gives the label away.*--last-column feature")
    assert (values(data), [keys.tolist() for keys in data.instance_labels]) == (BAGS, marks)
    assert read(content, last_column="feature").n_features == 3
    assert values(read(mat(data=cells(marked)), labelled=False, expected_features=2)) == BAGS
    marked[1][0, -1] = 1
    assert read(mat(data=cells(marked, Y))).n_features == 3


def test_other_last_columns_that_tell_the_class(read, refusal):
    def appended(marks):
        return [np.column_stack([BAGS[0], [mark] * 3]) for mark in marks]

    assert (
        read(mat(data=cells(appended([3, 4, 5]), [3, 4, 5])), warns="repeats the bag's class").n_features == 2
    )
    nearly = mat(data=cells(appended([0] * 11 + [1] * 9), [0] * 10 + [1] * 10))
    assert "--last-column label|feature" in refusal(nearly)
    assert read(nearly, last_column="label").n_features == 2
    assert read(nearly, last_column="label").n_features == 2


def test_bags_of_one_size_need_their_orientation(read, refusal):
    content = mat(D=cells([np.ones((2, 3))] * 4), L=Y)
    assert "--instances-in rows|columns" in refusal(content)
    assert read(content, instances_in="columns").bags[0].shape == (3, 2)
    assert read(content, expected_features=3).bags[0].shape == (2, 3)


def test_a_test_split_fills_the_folds(read, values):
    data = read(mat(bag=cells(BAGS), labels=Y, testBags=cells(BAGS[1::2]), testLabels=[0, 1]))
    assert values(data) == BAGS + BAGS[1::2]
    assert data.folds.tolist() == ["train"] * 4 + ["test"] * 2
    assert (data.y.tolist(), len(set(data.bag_ids))) == ([1, 0, 1, 0, 0, 1], 6)


def test_labels_per_bag_with_unsorted_ids_need_an_evident_order(read, refusal):
    assert "may follow their order or that of the rows" in refusal(npz(X=X, bag_ids=5 - IDS, y=Y))
    assert read(npz(X=X, bag_ids=[4, 1, 4, 2, 3, 1, 2], y=Y)).y.tolist() == [0, 1, 0, 1]


def test_wide_sparse_data_stays_sparse(read):
    wide = sparse.csc_array((np.ones(7), (range(7), range(0, 70_000, 10_000))), shape=(7, 66_000))
    assert sparse.issparse(read(mat(features=wide, bag_ids=IDS, labels=Y)).bags[0])


def test_faults_are_named(refusal):
    assert "instance 4, feature 2: a value is missing" in refusal(
        npz(X=np.where(X == 6, np.nan, X), bag_ids=IDS, y=Y)
    )
    assert "has 3 values, but 7 or 4 are needed" in refusal(npz(X=X, bag_ids=IDS, y=Y[:3]))
    assert "--variable a" in refusal(mat(a=cells(BAGS), b=cells(BAGS), y=Y))
    assert "no variable 'site'" in refusal(LAYOUTS["npz"], group_column="site")
    assert "damaged or cut short" in refusal(LAYOUTS["flat"][:300])
    assert "newer milrun" in refusal(npz(milrun_format=4, X=X))


def test_pickles_are_never_loaded(refusal):
    assert "np.savez(path," in refusal(npz(bags=cells(BAGS), y=Y))
    assert "can run code" in refusal(pickle.dumps(BAGS))


def test_a_damaged_heap_of_strings_is_refused_before_hdf5_hangs_on_it(read, refusal):
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.update(features=X, bag_sizes=SIZES, labels=["yes", "no", "yes", "no"])
    content = bytearray(buffer.getvalue())
    assert read(bytes(content)).y.tolist() == ["yes", "no", "yes", "no"]
    content[content.index(b"GCOL") + 24] = 200
    assert "damaged" in refusal(bytes(content))


def test_hdf5_names_its_extra(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install 'h5py" in refusal(LAYOUTS["prtools in 7.3"])


def test_damage_that_crashes_scipy_or_claims_all_memory_is_one_message(refusal):
    content = mat(X=X * 1.0)
    type_code = content.index((X * 1.0).tobytes("F")) - 8
    assert "damaged" in refusal(content[:type_code] + b"\x63\x63" + content[type_code + 2 :])
    content = mat(data=cells(BAGS))
    assert "far more values" in refusal(content[:160] + np.int32([2**15, 2**15]).tobytes() + content[168:])


def test_matlab_text_in_any_script(read):
    content = mat(data=cells(BAGS, Y), bag_ids=["é", "日本", "ł", "dd"])
    assert read(content).bag_ids.tolist() == ["é", "日本", "ł", "dd"]


def test_coordinates_are_positions_and_never_features(read, refusal, values):
    data = read(npz(things=X, coords=X[::-1], bag_ids=IDS, y=Y))
    assert (values(data), data.positions[0][0].tolist()) == (BAGS, [2, 2])
    assert "positions of patches, but no features" in refusal(npz(coords=X, bag_ids=IDS, y=Y))
    assert values(read(npz(coords=X, bag_ids=IDS, y=Y), variable="coords")) == BAGS
