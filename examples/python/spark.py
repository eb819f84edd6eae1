"""Labels a Parquet data set under Spark, with a model that is made on a sample. It needs pyspark and Java.

The data has an `id` column, a mostly empty `label` column, and features. OUT gets `model` and the Parquet folder `labels`.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

import colabel

COLUMNS = "id string, label string, confidence float, origin string"


def model_of(rows: DataFrame, size: int) -> colabel.Model:
    """From every labelled row and about `size` others, which must fit in the driver's memory."""
    is_labelled = rows["label"].isNotNull()
    others = rows.where(~is_labelled).sample(fraction=min(1.0, size / rows.count()), seed=0)
    # With peers, this would be `colabel.Site().run` or `colabel.Site().label`.
    return colabel.label(rows.where(is_labelled).union(others).toArrow()).model


def labelled(rows: DataFrame, model: colabel.Model) -> DataFrame:
    """Each worker gets the pickled model once, and labels its batches by itself."""
    shared = rows.sparkSession.sparkContext.broadcast(model)

    def label_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            result = shared.value.predict(batch, progress=False)
            columns = {"id": result.ids, "label": result.labels, "confidence": result.confidence, "origin": result.origin}
            yield pa.record_batch(columns)

    return rows.mapInArrow(label_batches, COLUMNS)


def main() -> None:
    """Run in local mode, unless spark-submit says otherwise."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--sample", type=int, default=100_000, help="the unlabelled rows that the model is made on")
    arguments = parser.parse_args()

    # Spark already runs a task on each core.
    spark = SparkSession.builder.config("spark.executorEnv.RAYON_NUM_THREADS", "1").getOrCreate()
    rows = spark.read.parquet(arguments.data)
    model = model_of(rows, arguments.sample)
    model.save(arguments.out / "model")
    labelled(rows, model).write.parquet(str(arguments.out / "labels"))


if __name__ == "__main__":
    main()
