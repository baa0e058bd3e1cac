import pytest
from click.testing import CliRunner

from pathotyper.cli import main
from pathotyper.server.archive.locking import freeze_study
from pathotyper.server.db import Conflict, NotFound
from pathotyper.server.db.columns import now
from pathotyper.server.studies.people import Identity, add_person, remove_person
from pathotyper.server.studies.sign_ins import sign_in, sign_in_person, signed_in
from tests.support.records import tuned

ADA = Identity("https://id.invalid", "1", "ada@example.org", now())


def token_of(records, identity=ADA):
    return sign_in_person(records, identity, None, None)


def test_new_role_ends_the_old_one_even_in_a_locked_study(records):
    add_person(records, " Ada@Example.org", "trial", "admin", "Ada")
    old = token_of(records)
    freeze_study(records, "trial", "Database lock")
    add_person(records, "ada@example.org", "trial", "viewer", "Ada")
    assert signed_in(records, old) is None
    assert signed_in(records, token_of(records)).role == "viewer"
    with pytest.raises(NotFound):
        remove_person(records, ADA.account, "another")
    remove_person(records, ADA.account, "trial")
    assert token_of(records) is None


def test_two_people_cannot_sign_under_one_name(records):
    add_person(records, ADA.account, "trial", "reader", "Ada")
    with pytest.raises(Conflict, match="another name"):
        add_person(records, "other@example.org", "trial", "reader", "Ada")


def test_role_stays_with_its_subject_but_outlasts_a_change_of_provider(records):
    add_person(records, "kim@example.org", "trial", "reviewer", "Kim")
    assert token_of(records, ADA._replace(account="\N{KELVIN SIGN}im@example.org")) is None
    kim = ADA._replace(account="kim@example.org")
    assert token_of(records, kim)
    assert token_of(records, kim._replace(subject="2")) is None
    assert token_of(records, kim._replace(issuer="https://new.invalid", subject="2"))


def test_person_cannot_sign_unless_the_provider_says_when_it_checked(records):
    add_person(records, ADA.account, "trial", "reviewer", "Ada")
    assert not signed_in(records, token_of(records, ADA._replace(authenticated_at=None))).may_sign


def test_keys_sign_in_ends_when_the_server_gets_a_provider(records, admin):
    assert signed_in(tuned(records, oidc_issuer=ADA.issuer), sign_in(records, admin)) is None


def test_commands(tmp_path):
    def run(line):
        result = CliRunner().invoke(main, [*line.split(), "--data", str(tmp_path)])
        assert result.exit_code == 0, result.output
        return result.stdout

    run("people add a@example.org --study trial --role reader --user A --site leeds")
    assert "\na@example.org\ttrial\treader\tA\tleeds\t" in run("people list")
    assert len(run("keys list").splitlines()) == 1
    run("people remove a@example.org")
    assert len(run("people list --study trial").splitlines()) == 1
    run("studies hide-unsigned trial --reason Blinding")
    assert '"hides_unsigned": true' in run("studies show trial")
    run("studies hide-unsigned trial --reason Over --off")
    assert '"hides_unsigned": false' in run("studies show trial")
