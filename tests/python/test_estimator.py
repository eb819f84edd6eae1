"""The scikit-learn estimator."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import CLASSES, sample

from colabel.sklearn import ColabelClassifier

EXPECTED_FAILURES = {
    "check_classifiers_classes": "It has a class -1, which here marks an unlabelled row. scikit-learn spares its own by name.",
}


@parametrize_with_checks([ColabelClassifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("names", [CLASSES.astype(object), np.array([10, 20, 30, 40, 0]), np.array([5.0, 6, 7, 8, 9])])
def test_a_few_labels_of_any_type_label_the_rest(names):
    rows = sample(0).features
    truth = names[np.arange(400) % 5]
    few = truth.copy()
    few[15:] = -1
    pipeline = make_pipeline(StandardScaler(), ColabelClassifier()).fit(rows[:300], few[:300])
    assert pipeline[-1].classes_.dtype == names.dtype
    assert np.mean(pipeline[-1].transduction_ == truth[:300]) > 0.95
    assert pipeline.score(rows[300:], truth[300:]) > 0.95


def test_with_an_unknown_label_rows_of_no_class_get_it():
    rows = sample(0)
    labels = ["other" if label == "unknown" else label for label in rows.labels]
    estimator = ColabelClassifier(unknown_label="other").fit(rows.features, labels)
    assert list(estimator.classes_) == ["ant", "bee", "cat", "other"]
    predicted = estimator.predict(rows.features)
    assert np.mean(predicted[rows.truth == "dog"] == "other") > 0.8
    assert np.array_equal(estimator.classes_[estimator.predict_proba(rows.features).argmax(axis=1)], predicted)


@pytest.mark.parametrize("kind", ["category", "string"])
def test_a_gap_in_a_series_of_texts_is_an_unlabelled_row(kind):
    rows = sample(0)
    estimator = ColabelClassifier(random_state=np.random.RandomState(0)).fit(rows.features, pd.Series(rows.labels, dtype=kind))
    assert list(estimator.classes_) == ["ant", "bee", "cat", "unknown"]
