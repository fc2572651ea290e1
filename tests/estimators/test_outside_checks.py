"""scikit-learn's and aeon's own check functions, run on every public estimator."""

import warnings
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.utils import estimator_checks
from support.estimators import ALIKE, NAMES, require_package, tiny

SLOW = ("lstm", "hdc-snn", "spiking-nengo-dl", "spiking-slayer")
"""A fit takes seconds, so these get only the checks that need none. `test_contract` fits them."""
NEED_NO_FIT = {
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_estimators_unfitted",
    "check_get_params",
    "check_get_params_invariance",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_raises_not_fitted_error",
    "check_repr",
    "check_set_params",
    "check_transformers_unfitted",
    "check_valid_tag_types",
}
_WORDING = "it wants scikit-learn's words about a table; ours name (cases, channels, time)"
EXCLUDED = {
    "check_estimators_empty_data_messages": _WORDING,
    "check_fit2d_predict1d": _WORDING,
    "check_n_features_in_after_fitting": _WORDING,
    "check_dtype_object": "a dict among the values is an InputError, where it wants a TypeError",
    "spect-knn check_classifiers_train": "its classes differ in sign, which a spectrum drops",
    **{
        f"{name} check_methods_sample_order_invariance": "it wants 1e-7 of float32 products"
        for name in ("hdc-ann", "rate-hdc")
    },
}
# aeon's remaining checks test its own base classes (tags, `is_fitted`, `_get_test_params`).
AEON = {
    "estimator": [
        "check_get_params",
        "check_repr",
        "check_non_state_changing_method",
        "check_raises_not_fitted_error",
        "check_persistence_via_pickle",
        "check_fit_deterministic",
    ],
    "classification": ["check_classifier_output"],
    "transformation": ["check_transformer_output"],
}
AEON_DATA = [
    "EqualLengthUnivariate-Classification-numpy3D",
    "UnequalLengthMultivariate-Classification-np-list",
]


class OnTables:
    """scikit-learn's checks bring tables, so each row becomes a case: a channel for each column."""

    def _training_windows(self, X):
        return super()._training_windows(as_cases(X))

    def _windows(self, X):
        return super()._windows(as_cases(X))

    def _fit(self, X, *labels):
        return super()._fit(as_cases(X), *labels)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


def as_cases(table):
    if type(table).__name__ == "Windows" or hasattr(table, "toarray"):
        return table
    table = np.asarray(table)
    return table[:, :, None].repeat(4, axis=2) if table.ndim == 2 else table


def on_tables(name):
    ours = tiny(name)
    if ours.__sklearn_tags__().input_tags.two_d_array:
        return ours
    label = f"{type(ours).__name__}OnTables"
    # pickle looks for a class in its module.
    kind = globals().setdefault(
        label, type(label, (OnTables, type(ours)), {"__module__": __name__})
    )
    return kind(**ours.get_params())


def applies(name, check):
    excluded = check in EXCLUDED or f"{name} {check}" in EXCLUDED
    return not excluded and (name not in SLOW or check in NEED_NO_FIT)


def name_of(check):
    return name_of(check.func) if hasattr(check, "func") else check.__name__


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ALIKE])
def test_scikit_learns_checks(name):
    require_package(name)
    failures, passed = {}, 0
    for estimator, check in estimator_checks.estimator_checks_generator(on_tables(name)):
        if applies(name, name_of(check)):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    check(estimator)
                passed += 1
            except Exception as error:
                failures[name_of(check)] = repr(error)[:230]
    assert not failures, "\n".join(map(str, failures.items()))
    assert passed >= (10 if name in SLOW else 25)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ALIKE])
def test_aeons_checks(name):
    require_package(name)
    pytest.importorskip("aeon")
    estimator = tiny(name)
    for group in ("estimator", "classification" if is_classifier(estimator) else "transformation"):
        module = import_module(f"aeon.testing.estimator_checking._yield_{group}_checks")
        for check in (getattr(module, one) for one in AEON[group] if applies(name, one)):
            if check.__code__.co_argcount == 1:
                check(estimator)
                continue
            for data in AEON_DATA:
                check(estimator, data)
