"""Every route of the served OpenAPI document, with each kind of key that must not pass."""

import re

import pytest

from pathotyper.server.api.app import _routed
from pathotyper.server.archive.locking import freeze_study
from pathotyper.server.biopsies.hiding import hide_unsigned
from pathotyper.server.studies.keys import revoke_key
from tests.support.calls import User, problem
from tests.support.classroom import Model

LEAST_ROLES = {
    "reanalyse_biopsy": "reviewer",
    "decide_tissue": "reviewer",
    "get_count": "reviewer",
    "begin_count": "reviewer",
    "answer_screen": "reviewer",
    "finish_count": "reviewer",
    "sign_version": "reviewer",
    "overrule_version": "reviewer",
    "list_models": "reviewer",
    "create_model": "reviewer",
    "get_model": "reviewer",
    "change_model": "reviewer",
    "list_jobs": "reviewer",
    "start_job": "reviewer",
    "list_labels": "reviewer",
    "add_labels": "reviewer",
    "undo_labels": "reviewer",
    "import_labels": "reviewer",
    "export_scene_labels": "reviewer",
    "export_labels": "reviewer",
    "take_batch": "reviewer",
    "list_scored_scenes": "reviewer",
    "get_round_heat": "reviewer",
    "get_cell_map": "reviewer",
    "list_publications": "reviewer",
    "get_assessment": "reviewer",
    "get_bundle": "reviewer",
    "list_outdated": "reviewer",
    "reanalyse_study": "reviewer",
    "delete_model": "admin",
    "pin_publication": "admin",
    "pin_starter": "admin",
    "list_reads": "admin",
    "delete_biopsy": "admin",
    "download_slide": "admin",
    "get_study_audit": "admin",
    "get_biopsy_audit": "admin",
}
READERS_ALONE = {"get_read", "record_read", "get_reading_queue"}
UNTELLING = {
    *("list_biopsies", "get_biopsy", "list_versions", "get_results", "csv", "list_webhooks"),
    *("get_study", "list_assays", "get_upload", "get_tile", "get_closeup", "list_slides"),
}
"""The reads that still answer a site from which a result is hidden."""
BODIES = {
    "decide_tissue": {"json": {"version": 1, "regions": [{"region": None}]}},
    "answer_screen": {"json": {"number": 1, "start": 0, "answers": ["other"]}},
    "finish_count": {"json": {"number": 1}},
    "overrule_version": {"json": {"pathotype": "diffuse", "reason": "Seen"}},
    "record_read": {"json": {"pathotype": "diffuse"}},
    "correct_biopsy": {"json": {"visit": "2", "reason": "Typo"}},
    "withdraw_biopsy": {"json": {"reason": "Wrong file"}},
    "reinstate_biopsy": {"json": {"reason": "Right file"}},
    "append_chunk": {"body": b"x"},
    "get_closeup": {"fields": {"x": "1", "y": "1"}},
    "begin_upload": {"json": {"size_bytes": 1}},
    "create_model": {"json": {"name": "Ours", "types": ["a", "b"]}},
    "add_labels": {"json": {"labels": [{"biopsy": "0" * 32, "x": 1, "y": 1, "type": "a"}]}},
    "pin_publication": {"json": {"reason": "Better"}},
    "pin_starter": {"json": {"reason": "Worse"}},
}
QUERIES = dict.fromkeys(
    ("import_labels", "export_scene_labels", "get_round_heat"), f"?biopsy={'0' * 32}"
)


class Routes:
    def __init__(self, deployment):
        self.owner = User(deployment, site="leeds", user="ada")
        self.biopsy, self.upload = self.owner.reported(subject="s1"), self.owner.begin(10)
        self.model = self.owner.call("POST", "/v1/models", **BODIES["create_model"]).json()["id"]
        self.all = [
            (operation["operationId"], method.upper(), path)
            for path, item in self.owner.get("/openapi.json")["paths"].items()
            for method, operation in item.items()
            if path.startswith("/v1")
        ]

    def walk(self, user, headers=None, only=lambda name, path: True, absent=False):
        ids = ["0" * 32 if absent else p.rpartition("/")[2] for p in (self.biopsy, self.upload)]
        values = {"id": ids[0], "upload_id": ids[1], "version": 1, "name": "report.json"}
        values |= {"slide": 0, "scene": 0, "cell_id": 0}
        values |= {"model_id": "0" * 32 if absent else self.model, "kind": "round"}
        headers = {"Upload-Offset": "0"} | (headers or {})
        return {
            name: user.call(
                method,
                path.format(**values) + QUERIES.get(name, ""),
                headers,
                **BODIES.get(name, {}),
            )
            for name, method, path in self.all
            if only(name, path)
        }


@pytest.fixture(scope="module")
def routes(deployment):
    routes = Routes(deployment)
    before = [routes.owner.get(path) for path in (routes.biopsy, routes.upload)]
    yield routes
    assert [routes.owner.get(path) for path in (routes.biopsy, routes.upload)] == before


def test_walk_leaves_out_no_route(routes):
    served = {
        (method, re.sub("<(.*?)>", r"{\1}", rule.rule))
        for rule in _routed().url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/v1")
    }
    assert served == {(method, path) for _, method, path in routes.all}


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer pt_0_0", "Basic YTpi", "Bearer é"])
def test_no_route_answers_without_a_key(routes, header):
    for response in routes.walk(routes.owner, {"Authorization": header}).values():
        problem(response, 401)
        assert response.headers["WWW-Authenticate"].startswith("Bearer")


def test_no_route_answers_a_revoked_key(routes, deployment):
    former = routes.owner.colleague()
    former.get(routes.biopsy)
    revoke_key(deployment.records, former.key)
    for response in routes.walk(former).values():
        problem(response, 401)


@pytest.mark.parametrize("other", ["study", "site"])
def test_what_belongs_to_others_looks_like_nothing(routes, deployment, other):
    study = routes.owner.study if other == "site" else None
    stranger = User(deployment, study=study, site="york" if study else "leeds", user="bo")
    reader = stranger.colleague("reader", site="york" if study else "leeds", user="bo")
    real, absent = (
        routes.walk(stranger, only=lambda _, path: "{" in path, absent=absent)
        | routes.walk(reader, only=lambda _, path: path.endswith("}/read"), absent=absent)
        for absent in (False, True)
    )
    assert real
    for name, response in real.items():
        assert problem(response, 404) == problem(absent[name], 404)
    for query in ("", "?site=leeds", "?subject=s1"):
        assert stranger.get(f"/v1/biopsies{query}")["items"] == []
    slides = [{"upload": routes.upload.rpartition("/")[2]}]
    problem(stranger.call("POST", "/v1/biopsies", json={"slides": slides}), 404)


def test_trail_shows_nothing_of_other_studies_or_sites(routes, deployment):
    problem(routes.owner.call("GET", "/v1/audit"), 403)
    entries = User(deployment).get("/v1/audit")["items"]
    assert [entry["action"] for entry in entries] == ["study.created", "key.created"]


@pytest.mark.parametrize(
    ("role", "lacks"), [("submitter", "reviewer admin"), ("reviewer", "admin")]
)
def test_too_low_a_role_is_refused_on_just_the_routes_that_need_more(routes, role, lacks):
    junior = routes.owner.colleague(role, user="cy")
    barred = {name for name, least in LEAST_ROLES.items() if least in lacks} | READERS_ALONE
    answers = routes.walk(junior, absent=True)
    assert {name for name, response in answers.items() if response.status == 403} == barred
    for response in routes.walk(junior, only=lambda name, _: name in barred).values():
        assert "role" in problem(response, 403)


def test_viewer_reads_what_a_submitter_reads_and_changes_nothing(routes):
    viewer, submitter = (routes.owner.colleague(role) for role in ("viewer", "submitter"))
    reads = {name for name, method, _ in routes.all if method == "GET"}
    reads.remove("get_upload_thumbnail")  # it is part of uploading
    trail = routes.owner.get(f"{routes.biopsy}/audit")
    answers = routes.walk(viewer)
    for name, expected in routes.walk(submitter, only=lambda name, _: name in reads).items():
        assert answers[name].status == expected.status, name
    assert answers["get_report"].json() == routes.owner.get(f"{routes.biopsy}/report")
    for name in answers.keys() - reads - {"sign_in", "sign_out"}:
        assert "role" in problem(answers[name], 403), name
    assert routes.owner.get(f"{routes.biopsy}/audit") == trail


def test_reader_gets_the_bare_slide_and_nothing_that_tells_a_result(routes):
    answers = routes.walk(routes.owner.colleague("reader", user="di"))
    given = {name for name, response in answers.items() if response.status != 403}
    assert given == READERS_ALONE | {"get_scene", "get_overview", "get_tile", "sign_in", "sign_out"}
    assert all(answers[name].status < 300 for name in given)


def test_locked_study_refuses_every_change_and_answers_every_read_as_before(deployment):
    routes = Routes(deployment)
    Model(routes.owner, f"/v1/models/{routes.model}").finished()
    admin, reader = (routes.owner.colleague(role, user="di") for role in ("admin", "reader"))
    reads = {name for name, method, _ in routes.all if method == "GET"}
    before = routes.walk(admin, only=lambda name, _: name in reads)
    freeze_study(deployment.records, admin.study, "Database lock")
    after = routes.walk(admin)
    assert after["get_study"].json()["lock"]["reason"] == "Database lock"
    changes = after.keys() - reads - {"sign_in", "sign_out"}
    after["record_read"] = routes.walk(reader, only=lambda n, _: n == "record_read")["record_read"]
    for name in changes:
        assert "locked" in problem(after[name], 409), name
        assert after[name].json()["code"] == "study_locked"
    for item in admin.get("/openapi.json")["paths"].values():
        assert all("409" in op["responses"] for op in item.values() if op["operationId"] in changes)
    for name in reads - {"get_study", "get_study_audit", "get_biopsy_audit"}:
        assert (after[name].status, after[name].data) == (before[name].status, before[name].data)
    assert after["sign_in"].status < 300 > after["sign_out"].status
    actions = [entry["action"] for entry in admin.get("/v1/audit")["items"]]
    assert actions[actions.index("study.locked") :] == ["study.locked", "slide.downloaded"]


def test_site_learns_nothing_of_an_unsigned_result_on_any_route(deployment):
    routes = Routes(deployment)
    site, centre = routes.owner, routes.owner.colleague(user="bo")
    reads = {name for name, method, _ in routes.all if method == "GET"}
    state = centre.get(routes.biopsy)
    telling = [state[name].encode() for name in ("pathotype", "main_reason", "next_step")]
    filters = ("pathotype=not_evaluable", "needs=not_evaluable")

    def told(user):
        answers = routes.walk(user, only=lambda name, _: name in reads)
        answers["csv"] = user.call("GET", "/v1/results?format=csv")
        assert all(answer.status < 500 for answer in answers.values())
        given = {name: answer.data for name, answer in answers.items() if answer.status == 200}
        found = {name for name, data in given.items() if any(text in data for text in telling)}
        return given.keys(), found | {q for q in filters if user.get(f"/v1/biopsies?{q}")["items"]}

    before = told(site)
    assert before[1] > {"get_biopsy", "get_report", "get_results", "csv", *filters}
    hide_unsigned(deployment.records, site.study, "Central reading")
    assert told(site) == (UNTELLING, set())
    assert told(centre)[1] >= before[1]
    hidden = site.get(routes.biopsy)
    assert {name for name in state if hidden[name] != state[name]} >= {"version", "evaluable"}
    assert "not signed" in problem(site.call("GET", f"{routes.biopsy}/report"), 409)
    reader = site.colleague("reader", user="di", site="leeds")
    assert routes.walk(reader, only=lambda name, _: name == "get_overview")["get_overview"].data
    for name, answer in routes.walk(site, only=lambda name, _: name not in reads).items():
        assert not any(text in answer.data for text in telling), name
        assert (answer.status == 403) == (name in LEAST_ROLES.keys() | READERS_ALONE), name

    centre.ended(routes.biopsy)  # the walk's correction has made version 2
    unsigned = centre.reported(site="leeds").rpartition("/")[2]
    for act in ("versions/2/sign", "reanalyse"):
        assert centre.call("POST", f"{routes.biopsy}/{act}").status == 202
        centre.ended(routes.biopsy)
    freeze_study(deployment.records, site.study, "Database lock")
    assert [each["version"] for each in site.get(f"{routes.biopsy}/versions")["items"]] == [3]
    assert site.get(routes.biopsy)["latest_version"] == 3
    assert site.get(f"{routes.biopsy}/report") == centre.get(f"{routes.biopsy}/report")
    problem(site.call("GET", f"{routes.biopsy}/report?version=4"), 409)
    rows = {row["biopsy"]: row.get("pathotype") for row in site.get("/v1/results")["items"]}
    assert rows == {state["id"]: "not_evaluable", unsigned: None}
    hide_unsigned(deployment.records, site.study, "Unblinded", hidden=False)
    assert site.get(f"{routes.biopsy}/report?version=4")["version"] == 4


def test_site_key_cannot_post_for_another_site(routes):
    assert "leeds" in problem(routes.owner.post(site="york"), 403)
