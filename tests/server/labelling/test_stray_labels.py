from alembic import command
from alembic.config import Config
from sqlalchemy import text

from pathotyper.server.db import schema
from pathotyper.server.labelling.records.log import add_labels
from pathotyper.server.labelling.records.models import (
    NewModel,
    create_model,
    get_model,
    read_model_status,
)
from pathotyper.server.labelling.records.places import Place
from pathotyper.server.labelling.records.round_results import keep_round
from tests.support.records import submit


def test_labels_from_before_the_migration_stay_and_each_round_says_which_are_stray(
    records, admin, slide
):
    biopsy = submit(records, admin, slide).id
    model_id = create_model(records, admin, NewModel(name="Ours", types=["a", "b"]))
    places = {name: Place(biopsy, 0, 0, x, 0.1) for name, x in (("a", 10.07), ("b", 20.33))}
    add_labels(records, admin, model_id, "viewer", {place: n for n, place in places.items()})
    with records.database.writing() as connection:
        connection.execute(text("ALTER TABLE label_cells DROP COLUMN stray"))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema._SCRIPTS))
        command.stamp(config, "0001")
        command.upgrade(config, "0002")

    def stray():
        return {t.type: t.stray for t in read_model_status(records, admin, model_id).tallies}

    assert stray() == {"a": False, "b": False}
    model = get_model(records, admin, model_id)
    for name in "ab":
        with records.database.writing() as connection:
            keep_round(connection, model, [], [], {places[name]})
        assert stray() == {"a": name == "a", "b": name == "b"}
