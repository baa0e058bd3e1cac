import pytest

from pathotyper.analysis.protocol import choose_protocol
from pathotyper.errors import InputRejected
from pathotyper.models.assays.panel import parse_panel

CHANNELS = '[channels]\nCD3 = 1\n"PD-1" = "Cy5"\nDAPI = 3\n'


@pytest.mark.parametrize(
    "rule",
    [
        '"CD3+ PD-1-"',
        '"cd3+pd-1-"',
        '"PD-1-CD3+"',
        '"CD3+/PD-1-"',
        '" CD3+,  PD-1− "',
        '["CD3 +", "PD-1-"]',
    ],
)
def test_rule_reads_the_same_however_it_is_spelt(rule):
    panel = parse_panel(f"{CHANNELS}[types]\nT = {rule}")
    assert panel.rule("T") == {"CD3": True, "PD-1": False}
    assert panel.markers == ("DAPI", "CD3", "PD-1")


def test_letter_case_of_keys_and_markers_changes_nothing():
    rest = 'nuclear = "DAPI"\nin_nucleus = ["CD3"]\n{}[gates]\nCD3 = 1\n[batches.a]\nCD3 = 2'
    typed = parse_panel(rest.swapcase().replace(".A", ".a").format(CHANNELS))
    assert typed == parse_panel(rest.format(CHANNELS))


@pytest.mark.parametrize("antibody", ['"anti-dsDNA" = 1', '"phospho-H3" = 1', 'CD3 = "AF405"'])
def test_nuclear_dye_is_preferred_to_an_antibody_with_a_nuclear_name(antibody):
    assert parse_panel(f'[channels]\n{antibody}\nblue = "DAPI"').markers[0] == "blue"


def test_batch_gate_replaces_the_panels_for_that_batch_alone():
    panel = parse_panel(f'{CHANNELS}[gates]\nCD3 = 5\n"PD-1" = 2\n[batches."Run 2"]\nCD3 = 7.5')
    assert panel.given_gates("run 2") == {"CD3": (7.5, "batch"), "PD-1": (2, "panel")}
    assert panel.given_gates("run 3")["CD3"] == panel.given_gates(None)["CD3"] == (5, "panel")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("channel,marker\n1,DAPI", "not TOML"),
        ("[channels]\nCD3 = 1\nCD4 = 2", "which marker shows nuclei"),
        ("[chanels]\nDAPI = 1", "'chanels'. Is it 'channels'"),
        (CHANNELS + 'nuclear = "DAPI"', "above the first table"),
        (CHANNELS + 'in_nucleus = ["CD3"]', "above the first table"),
        (CHANNELS + '[types]\nnuclear = "DAPI"', "above the first table"),
        (CHANNELS + "cd3 = 4", "twice"),
        (CHANNELS + "[gates]\nCD3 = 1\ncd3 = 2", "twice"),
        (CHANNELS + '[types]\nT = "CD3+ PD-L1+"', "'PD-L1' is not among"),
        ("[channels]\nDAPI = 0", "channels.DAPI"),
        ('nuclear = "H3"\n' + CHANNELS, "'H3' is not among"),
        (CHANNELS + '[types]\nT = "CD8+"', "'CD8' is not among"),
        (CHANNELS + '[types]\nT = "CD3"', r"needs \+ or -"),
        (CHANNELS + '[types]\nT = "CD3+ CD3-"', "twice"),
        (CHANNELS + '[types]\nOther = "CD3+"', "fit no type"),
        (CHANNELS + '[types]\nT = "CD3+"\nTfh = "CD3+ PD-1+"', "list it before 'T'"),
        (CHANNELS + "[gates]\nCD3 = nan", "gates.CD3"),
        (CHANNELS + "[batches.a]\nCD33 = 1", "'CD33' is not among"),
    ],
)
def test_bad_panel_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputRejected, match=cause):
        parse_panel(text)


def test_panel_is_refused_by_an_assay_that_would_ignore_it():
    with pytest.raises(InputRejected, match="for fluorescence"):
        choose_protocol(panel=parse_panel(CHANNELS))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 30_000 + "a = 1", "100 dots"),
        ("a = " + "[" * 5000, "nested"),
        ("a = " + "9" * 5000, "not TOML"),
    ],
    ids=["dotted", "nested", "digits"],
)
def test_toml_that_would_exhaust_its_parser_is_refused(text, cause):
    with pytest.raises(InputRejected, match=cause):
        parse_panel(text)
