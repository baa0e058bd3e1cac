import io
from datetime import datetime, timedelta, timezone

import pandas as pd

from pathotyper.client import Client
from tests.support.calls import User, picture, problem


def test_results_come_as_one_csv_and_both_lists_give_only_what_has_changed(embedded):
    user = User(embedded, user="Reviewer A")
    paths = [user.reported(picture(64 + i), subject=s) for i, s in enumerate(("007", "=1+1"))]
    first, second = map(user.get, paths)

    response = user.call("GET", "/v1/results?format=csv")
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert user.call("GET", "/v1/results", {"Accept": "text/csv"}).data == response.data
    table = pd.read_csv(io.BytesIO(response.data), dtype=str).set_index("biopsy")
    assert table.subject.to_dict() == {first["id"]: "007", second["id"]: "'=1+1"}
    assert {"biopsy", *table} == set(user.get("/v1/results")["items"][0])
    row = table.loc[first["id"]]
    assert row.received_at == first["created_at"][:19] + "Z"
    assert row.reported_at == user.get(f"{paths[0]}/versions")["items"][0]["created_at"][:19] + "Z"
    assert pd.isna(row.signed_at)
    chosen = user.call("GET", "/v1/results?format=csv&columns=subject").data
    assert chosen.decode("utf-8-sig").startswith("biopsy,subject\r\n")
    assert "no limit" in problem(user.call("GET", "/v1/results?format=csv&limit=1"), 422)

    client = Client(embedded.url, user.key)
    since = datetime.fromisoformat(second["updated_at"])
    assert [biopsy.id for biopsy in client.biopsies(updated_since=since)] == [second["id"]]
    later = (since + timedelta.resolution).astimezone(timezone(timedelta(hours=2))).isoformat()
    assert user.get(f"/v1/biopsies?updated_since={later}")["items"] == []
    client.sign(first["id"], 1)
    client.wait(first["id"])
    (changed,) = user.get(f"/v1/results?updated_since={later}")["items"]
    assert changed["biopsy"] == first["id"]
    assert (
        changed["signed_at"] == user.get(f"{paths[0]}/versions")["items"][1]["signed_at"][:19] + "Z"
    )
    for bad in ("yesterday", "04/01/2027", "0001-01-01T00:00+10:00"):
        assert "updated_since" in problem(user.call("GET", f"/v1/results?updated_since={bad}"), 422)
