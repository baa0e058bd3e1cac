from pathotyper.server.db.biopsies import list_biopsies, set_biopsy
from tests.support.records import noise_slide, submit

SETTLED = {
    "status": "succeeded",
    "version": 2,
    "latest_version": 2,
    "pathotype": "diffuse",
    "signed": True,
    "evaluable": True,
    "synovium_confirmed": True,
}
UNEVALUABLE = {"pathotype": "not_evaluable", "evaluable": False, "synovium_confirmed": False}
CASES = {
    "settled": SETTLED,
    "queued": {},
    "failed": {"status": "failed"},
    "indeterminate": SETTLED | {"pathotype": "indeterminate", "signed": False},
    "unevaluable": SETTLED | UNEVALUABLE | {"signed": False},
    "signed as unevaluable": SETTLED | UNEVALUABLE,
    "analysed since signing": SETTLED | {"latest_version": 3},
    "unconfirmed": SETTLED | {"synovium_confirmed": False},
    "of another assay": SETTLED | {"pathotype": None, "synovium_confirmed": None},
}
NEEDS = {
    "indeterminate": {"indeterminate"},
    "not_evaluable": {"unevaluable"},
    "failed": {"failed"},
    "unsigned": {"indeterminate", "unevaluable", "analysed since signing"},
    "unconfirmed": {"unconfirmed"},
}


def subjects(records, caller, **options):
    return {biopsy.subject for biopsy in list_biopsies(records, caller, {}, **options).items}


def test_each_need_lists_just_its_biopsies(records, admin, tmp_path):
    for seed, (name, state) in enumerate(CASES.items()):
        biopsy = submit(records, admin, noise_slide(tmp_path, seed), subject=name)
        with records.database.writing() as connection:
            set_biopsy(connection, biopsy.id, subject=name, **state)
    for need, expected in (NEEDS | {"any": set().union(*NEEDS.values())}).items():
        assert subjects(records, admin, needs=need) == expected, need


def test_search_finds_part_of_any_field_and_has_no_wildcards(records, admin, tmp_path):
    first = submit(records, admin, noise_slide(tmp_path, 1), subject="RA_01", batch="March")
    submit(records, admin, noise_slide(tmp_path, 2), subject="RAX01")
    assert subjects(records, admin, search="ra") == {"RA_01", "RAX01"}
    for text in ("a_0", "MARCH", first.id[:12]):
        assert subjects(records, admin, search=text) == {"RA_01"}
    assert subjects(records, admin, search="%") == set()
