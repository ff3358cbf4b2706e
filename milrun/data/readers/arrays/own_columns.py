"""Words, dates and annotations, which milrun's own npz files hold as the bytes of a Parquet file."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from milrun.data.readers.arrays.variables import Variables, title
from milrun.data.readers.assembly.instances import Instances
from milrun.data.readers.assembly.roles import CATEGORY_PREFIX
from milrun.data.readers.request import Request
from milrun.data.readers.tables.annotations import annotations
from milrun.data.readers.tables.coded_columns import sort_columns
from milrun.data.readers.tables.feature_columns import chosen_features
from milrun.data.readers.tables.parquet import read_parquet
from milrun.data.readers.tables.table import Table

# Its first column counts the rows, so that none is blank.
VARIABLE = "parquet_columns"
ANNOTATION_PREFIX = "annotation:"


def with_own_columns(instances: Instances, variables: Variables) -> Instances:
    if (stored := variables.values.get(VARIABLE)) is None:
        return instances
    table = read_parquet(np.asarray(stored).tobytes(), variables.request)
    if len(table) != instances.features.shape[0]:
        raise variables.request.error("lacks a row for each instance.", title(VARIABLE))
    names = table.names or []
    coded = [at for at, name in enumerate(names) if at and not name.startswith(ANNOTATION_PREFIX)]
    dates = [at for at in coded if not names[at].startswith(CATEGORY_PREFIX)]
    plain = replace(table, names=[name.removeprefix(ANNOTATION_PREFIX) for name in names])
    instances = replace(instances, annotations=annotations(plain, {0, *dates}))
    return _with_coded(instances, table.of_columns(coded), variables.request) if coded else instances


def _with_coded(instances: Instances, coded: Table, request: Request) -> Instances:
    n_numbers = instances.features.shape[1]
    names = [*map(instances.reference, range(n_numbers)), *(coded.names or []), "(bag)"]
    cells = [*map(pa.array, instances.features.T), *coded.columns, pa.array(instances.columns["bag"].codes)]
    table, bag = replace(coded, names=names, columns=cells), len(names) - 1
    chosen = chosen_features(table, list(range(bag)), request)
    settled = [] if request.expected_names else [index for index in chosen if index < n_numbers]
    columns = sort_columns(table, {"bag": bag}, sorted(set(chosen) - set(settled), key=chosen.index), request)
    numbers = [index for index in settled if index not in columns.positions] + columns.numbers
    kept = [names[index] for index in numbers]
    return columns.added_to(
        replace(instances, features=instances.features[:, numbers], feature_names=kept, references=kept)
    )
