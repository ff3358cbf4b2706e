"""Deliberate faults that the check of declared versions must catch, and rounding that it must not."""

from dataclasses import replace

import numpy as np
import pytest

from milrun.data.bagset import BagSet
from milrun.data.catalogue import loading
from milrun.data.targets.classes import TwoClasses
from milrun.evaluation import search
from milrun.experiment.planning import protocols
from milrun.methods import method_ids
from milrun.methods.core.catalogue import method_class
from tests.conftest import needs_extra_of
from tools import probes, versions


def faults(name, pins=None, pinning=False):
    pins = versions.read_pins(versions.PINS) if pins is None else pins
    return " ".join(versions.review(name, dict(probes.subjects())[name](), pins, pinning))


@pytest.fixture
def moved_threshold(monkeypatch):
    original = TwoClasses.labels
    monkeypatch.setattr(TwoClasses, "labels", lambda self, decisions: original(self, decisions - 0.5))


@pytest.mark.parametrize("name", ["method milds", "method misvm-instance", "data set gaussians", "protocol"])
def test_unchanged_code_passes_with_data_that_is_rounded_otherwise(name, monkeypatch):
    exact = probes.training_bags

    def rounded_otherwise(classes=2):
        bags, y, truth = exact(classes)
        return [bag * (1 + 1e-14 * np.sin(1e6 * bag)) for bag in bags], y, truth

    monkeypatch.setattr(probes, "training_bags", rounded_otherwise)
    assert faults(name) == ""


@pytest.mark.parametrize("method", method_ids("classes"))
def test_a_bag_threshold_of_one_half_is_caught(method, moved_threshold):
    needs_extra_of(method_class(method))
    name = f"method {method}"
    subject = dict(probes.subjects())[name]()
    pins = versions.read_pins(versions.PINS)
    singly = (replace(subject, probes={title: probe}) for title, probe in subject.probes.items())
    found = (fault for each in singly for fault in versions.review(name, each, pins, False))
    assert "changed, but its version is still" in next(found, "")


def test_an_instance_threshold_of_one_half_is_caught(monkeypatch):
    monkeypatch.setattr(
        method_class("misvm-instance"), "_key_instances", lambda self, bags: self._instance_scores(bags) > 0.5
    )
    assert "instance labels (two classes)" in faults("method misvm-instance")


def test_scores_that_grow_by_one_per_cent_are_caught(monkeypatch):
    kind = method_class("milds")
    original = kind._bag_scores
    monkeypatch.setattr(kind, "_bag_scores", lambda self, bags: 1.01 * original(self, bags))
    assert "scores (two classes)" in faults("method milds")


def test_other_bags_and_another_way_to_split_them_are_caught(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            BagSet, "split", lambda self, train, test: (self.subset(train), self.subset(test + 1 - len(self)))
        )
        assert "test features" in faults("data set musk1")
    original = loading.gaussian_bags
    monkeypatch.setattr(loading, "gaussian_bags", lambda **options: original(**options | {"seed": 1}))
    assert "training features" in faults("data set gaussians")


@pytest.mark.parametrize("fault", ["seeds", "choice"])
def test_a_changed_protocol_is_caught(fault, monkeypatch):
    if fault == "seeds":
        original = protocols.derive_seed
        monkeypatch.setattr(protocols, "derive_seed", lambda *parts: original(*parts, "other"))
    else:
        monkeypatch.setattr(search, "_best", lambda scores: int(np.argmax(scores[0])))
    assert "but its version is still" in faults("protocol")


def test_pinning_takes_a_change_only_under_a_raised_version(moved_threshold, monkeypatch, tmp_path):
    name, kind, pins = "method milds", method_class("milds"), versions.read_pins(versions.PINS)
    assert "Raise the version" in faults(name, pins, pinning=True)
    assert pins == versions.read_pins(versions.PINS)

    monkeypatch.setattr(kind, "version", kind.version + 1)
    assert "not pinned" in faults(name, pins)
    assert faults(name, pins, pinning=True) == ""
    versions.write_pins(tmp_path / "pins", pins)
    assert faults(name, versions.read_pins(tmp_path / "pins")) == ""

    monkeypatch.setattr(kind, "version", kind.version - 1)
    assert "went down" in faults(name, pins)


def test_a_new_method_fails_until_it_is_pinned():
    assert "not pinned" in faults("method norm", pins={})
