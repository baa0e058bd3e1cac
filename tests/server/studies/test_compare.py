from tests.support.reviewed import Reviewed


def test_comparison_shows_a_change_of_call_and_stores_nothing(embedded):
    biopsy = Reviewed(embedded)
    report = biopsy.decide(excluded=[2])
    cells, call = report["cells"]["total"], report["pathotype"]
    objects = embedded.records.store.within(f"biopsies/{biopsy.id}")

    def stored():
        paths = ("/v1/study", "/v1/audit", f"{biopsy.path}/versions")
        return objects.keys(), [*map(biopsy.user.get, paths)]

    def compare(*options):
        return embedded.run("studies", "compare", biopsy.user.study, *options).splitlines()

    before = stored()
    line, total = compare()
    finding = f"{call} ({report['plasma']['percent']:.2f}% plasma, {cells} cells)"
    assert line == f"{biopsy.id}  S01  week 0  {finding} -> {finding}  same"
    assert total.startswith("The call changed in 0 of 1.")
    line, total = compare("--min-cells", cells + 1)
    assert f"{finding} -> not_evaluable" in line
    assert line.endswith("CHANGED")
    assert total.startswith("The call changed in 1 of 1.")
    assert stored() == before
    assert not list(embedded.folder.glob("data/tmp*"))
