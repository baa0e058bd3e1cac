from pathotyper.local.results import ResultsFolder


def test_finished_biopsy_leaves_the_folder_in_which_another_is_about_to_write(tmp_path):
    results = ResultsFolder(tmp_path, ["first", "second"])
    with results.store("first").writer("survey") as stream:
        stream.write(b"done")
    shared = results.store("second").root.parent
    results.discard_store("first")
    assert shared.is_dir()
    results.close()
    assert not shared.exists()
