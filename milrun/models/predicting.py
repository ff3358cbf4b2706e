"""`milrun.predict`, which gives the tables that the command of that name writes."""

import os
from typing import Any

from milrun.data.readers.cytometry.h5ad import is_anndata
from milrun.models.in_memory import source_of
from milrun.models.model_file import load_model
from milrun.models.new_data import read_for_model, remembered_options
from milrun.models.prediction import predict_bags
from milrun.models.prediction_tables import PredictionTables, prediction_tables


def predict(model: Any, source: Any, **options: Any) -> PredictionTables:
    """Apply a model to new bags, whose columns are matched with the training data's by name.

    Parameters
    ----------
    model : a fitted model, or the path of a model file
    source : path, name of a data set, DataFrame, AnnData or BagSet. It needs no labels.
    **options : reading options, where they differ from the training data's

    Returns
    -------
    An object with the DataFrames `bags` and `instances`. The second is None if the model scores no instances.
    For an AnnData its index has the cells' names, so that its columns can be assigned to `obs`.
    """
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    separator = (remembered_options(model) | options).get("label_separator", ";")
    data = read_for_model(model, source_of(source, options))
    tables = prediction_tables(predict_bags(model, data), separator)
    if is_anndata(source) and tables.instances is not None:
        tables.instances.index = tables.instances["instance_id"].to_numpy()
    return tables
