import json
from dataclasses import dataclass

import numpy as np
import pytest
import safetensors.numpy
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from sqlalchemy import text

from pathotyper.analysis import Analysis, Biopsy, Preview
from pathotyper.analysis.cells import Measures
from pathotyper.analysis.codec import decode, encode
from pathotyper.analysis.keys import record_keys
from pathotyper.analysis.parts import read_report
from pathotyper.errors import BundleRejected, NewerFormat
from pathotyper.models.bundles import open_bundle
from pathotyper.server.db import schema
from pathotyper.server.studies.pins import Pin
from tests.support.released import RELEASED


def released_analysis(name):
    case = RELEASED[name]
    recorded = {"keys": case["keys"], "step_versions": case["pin"]["step_versions"]}
    return Analysis.model_validate_json(json.dumps(case["analysis"] | recorded))


def changed_keys(new, old):
    return [step for step in old.assay.steps if new.keys[0][step] != old.keys[0][step]]


def test_migration_records_the_keys_that_the_first_release_used(records):
    rows = [
        {"id": name, "pin": json.dumps(case["pin"]), "frozen": json.dumps(case["analysis"])}
        for name, case in RELEASED.items()
    ]
    with records.database.writing() as connection:
        connection.execute(text("CREATE TEMPORARY TABLE analyses (id TEXT, pin TEXT, frozen TEXT)"))
        connection.execute(text("INSERT INTO analyses VALUES (:id, :pin, :frozen)"), rows)
        with Operations.context(MigrationContext.configure(connection)):
            ScriptDirectory(schema._SCRIPTS).get_revision("0004").module.upgrade()
        stored = dict(connection.execute(text("SELECT id, frozen FROM analyses")).all())
    for name, case in RELEASED.items():
        assert list(Analysis.model_validate_json(stored[name]).keys) == case["keys"]
        assert Analysis.model_validate_json(stored[name]) == released_analysis(name)
        assert Pin.model_validate(case["pin"]).bundle_hashes == case["pin"]["bundle_hashes"]


def test_later_analysis_keeps_the_keys_of_the_steps_that_have_not_changed():
    old = released_analysis("two slides")
    assert changed_keys(record_keys(old, old.step_versions, [old]), old) == []
    measured_anew = record_keys(old, old.step_versions | {"measure": 99}, [old])
    assert changed_keys(measured_anew, old) == ["measure", "context", "type", "report"]
    retrained = old.model_copy(update={"bundle_hashes": old.bundle_hashes | {"cells": "other"}})
    retrained = record_keys(retrained, old.step_versions, [old])
    assert changed_keys(retrained, old) == ["context", "type", "report"]


def test_keys_follow_a_batchs_gates_and_the_order_of_a_panels_types():
    old = released_analysis("panel")
    panel = old.settings.panel
    turned = panel.model_copy(update={"types": dict(reversed(panel.types.items()))})
    settings = old.settings.model_copy(update={"panel": turned})
    for change in ({"biopsy": Biopsy(batch="b2")}, {"settings": settings}):
        new = record_keys(old.model_copy(update=change), old.step_versions, [old])
        assert changed_keys(new, old) == ["gate", "type", "report"]


def test_unnumbered_artefact_opens_in_a_renamed_class_with_a_new_field():
    @dataclass
    class Renamed:
        names: tuple
        values: np.ndarray
        unit: str = "um"

    names = np.frombuffer(b'{"names": ["area"]}', np.uint8)
    stored = safetensors.numpy.save({"values": np.float32([[7]]), "text-fields": names})
    for data in (stored, encode(Measures(("area",), np.float32([[7]])))):
        opened = decode(Renamed, data)
        assert (opened.names, opened.values.tolist(), opened.unit) == (("area",), [[7]], "um")
    assert decode(Preview, b'{"jpeg": "YWJj"}').jpeg == b"abc"


@pytest.mark.parametrize(
    ("document", "read"),
    [
        ("pin", Pin.model_validate),
        ("analysis", Analysis.model_validate),
        ("report", read_report),
        ("artefact", lambda _: decode(Preview, b"pathotyper artefact 99\nunheard of")),
    ],
)
def test_document_of_a_later_release_is_refused_as_such(document, read):
    with pytest.raises(NewerFormat, match=f"later release .* this {document}: it has format 99"):
        read({"novelty": 1, "format": 99})


def test_bundle_of_a_later_release_is_refused_as_such(tmp_path):
    (tmp_path / "manifest.json").write_text('{"novelty": 1, "format": 99, "kind": "cells"}')
    with pytest.raises(BundleRejected, match="later release"):
        open_bundle(tmp_path)
