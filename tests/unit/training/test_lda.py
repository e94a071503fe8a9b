import numpy as np
import pytest
from scipy import linalg
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

from quorad.training import LDA
from quorad.training.lda.regression import regression
from quorad.training.lda.ridge import fit_ridge


def blobs(samples, features, spread=1.0, classes=3, seed=0):
    centres = np.random.default_rng(99).normal(size=(classes, features))
    labels = np.arange(samples) % classes
    noise = np.random.default_rng(seed).normal(size=(samples, features))
    return centres[labels] + spread * noise, labels


@pytest.mark.filterwarnings("ignore")
def test_follows_the_estimator_conventions():
    check_estimator(
        LDA(),
        expected_failed_checks={
            "check_complex_data": "it accepts complex features, as the paper's does"
        },
    )


@pytest.mark.parametrize("shape", [(60, 200), (300, 20)])
def test_spans_the_directions_of_lda_with_a_ridge_on_the_scatter(shape):
    features, labels = blobs(*shape)
    centred = features - features.mean(0)
    scatter = centred.T @ centred
    scatter += 0.5 * np.trace(scatter) / len(features) * np.eye(shape[1])
    means = np.array([centred[labels == label].mean(0) for label in range(3)])
    expected = linalg.eigh(means.T @ means, scatter)[1][:, -2:]
    found = LDA(ridge=0.5).fit(features, labels).weights_.T
    assert linalg.subspace_angles(found, expected).max() < 1e-6


@pytest.mark.parametrize("shape", [(60, 200), (300, 20)])
def test_left_out_vectors_owe_nothing_to_their_own_labels(shape):
    features = np.random.default_rng(0).normal(size=shape)
    labels, folds = np.arange(shape[0]) % 3, np.arange(shape[0]) // 3 % 5
    fit = fit_ridge(features, labels, 3, folds, 0.01)
    assert np.mean(fit.distances.argmin(1) == labels) < 0.5
    assert fit.separability < 0.2


@pytest.mark.parametrize("ridge", [None, 0])
def test_confidence_matches_accuracy_on_new_samples(ridge):
    lda = LDA(ridge).fit(*blobs(240, 600, spread=8))
    features, labels = blobs(3000, 600, spread=8, seed=1)
    accuracy = lda.score(features, labels)
    assert 0.5 < accuracy < 0.99
    assert lda.predict_proba(features).max(1).mean() == pytest.approx(accuracy, abs=0.08)


def test_the_papers_gsvd_scales_total_scatter_to_one():
    features, labels = blobs(30, 100)
    vectors = LDA(ridge=0).fit_transform(features, labels)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(2), atol=1e-6)


def test_noisy_features_get_more_ridge_than_clean_ones():
    noisy, clean = (LDA().fit(*blobs(300, 250, spread)) for spread in (6, 0.5))
    assert noisy.ridge_ > 10 * clean.ridge_


def test_takes_complex_features_and_any_labels():
    features, labels = blobs(90, 40)
    names = np.array(["clap", "push", "손뼉"])[labels]
    mixed = features[:, :20] + 1j * features[:, 20:]
    assert LDA().fit(mixed, names).score(mixed, names) == 1


@pytest.mark.parametrize("shape", [(60, 200), (300, 20)])
def test_leaving_groups_out_equals_fitting_without_them(shape):
    rng = np.random.default_rng(0)
    features, targets = 3 + rng.normal(size=shape), rng.normal(size=(shape[0], 3))
    weights, rows = rng.uniform(1, 5, shape[0]), rng.permutation(shape[0])
    solver = regression(features, targets, weights)
    solver.set_ridge(0.1)
    rest = rows[25:]
    oracle = Ridge(0.1 * features.var(0).sum()).fit(features[rest], targets[rest], weights[rest])
    found, offset = solver.fit([rows[:10], rows[10:25]])
    np.testing.assert_allclose(found, oracle.coef_, atol=1e-8)
    np.testing.assert_allclose(offset, oracle.intercept_, atol=1e-8)
    predicted = solver.predict(rows[:10], [rows[10:25]])
    np.testing.assert_allclose(predicted, oracle.predict(features[rows[:10]]), atol=1e-8)
