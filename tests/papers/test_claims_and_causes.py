import pytest

from milrun.papers.core.catalogue import papers, protocols, table_entries, table_names
from milrun.papers.core.claims import Claim, Contest, all_claims
from milrun.papers.core.sources import load_experiments
from milrun.papers.core.writing import build_tables
from milrun.reporting.measurements import Measurement
from tools.papers.causes import Finding, misses, read_findings


@pytest.mark.parametrize(
    ("rivals", "lower_wins", "outcome"),
    [
        ([0.7, 0.5], False, "held"),
        ([0.79, 0.5], False, "held, within noise"),
        ([0.81, 0.5], False, "not held, within noise"),
        ([0.9, 0.5], False, "not held"),
        ([0.9], True, "held"),
        ([0.7, float("nan")], False, "undecided"),
    ],
)
def test_a_claim_needs_to_beat_every_rival(rivals, lower_wins, outcome):
    values = {str(mean): Measurement(mean, error=0.01, folds=1) for mean in (0.8, *rivals)}
    assert Claim("KID", "", [Contest("F", values, 2, lower_wins)]).outcome == outcome


def test_all_claims_hold_when_the_papers_methods_lead(all_results):
    outcomes = {claim.statement: claim for claim in all_claims(load_experiments(protocols(), all_results))}
    assert outcomes.pop("milDS is the most accurate method on COREL 2000-Image").outcome == "not held"
    assert {claim.outcome for claim in outcomes.values()} == {"held"}
    assert (
        "Points lost since 0%: MILDS 0.0, MILES 30.0" in outcomes["MILDS resists label noise best"].evidence
    )


def test_the_largest_miss_comes_first_with_its_cause(all_results):
    tables = build_tables(load_experiments(protocols(), all_results), table_names())
    cause = Finding("Walks", "Text.", methods=("vf",), datasets=("mit_scene",), tables=("kid-2",))
    first, *others = misses(tables, [cause])
    # All nine precisions, and the two recalls that the paper puts at 0.91.
    assert (first.subject, len(first.cells), first.finding) == ("VF on MIT scene", 11, cause)
    assert first.worst == "kid-2, forest, precision: 0.10 against 0.95 ± 0.06"
    assert not any(miss.finding for miss in others)


def test_each_recorded_cause_names_cells_that_exist(tmp_path):
    cells = [
        cell
        for table in build_tables(load_experiments(protocols(), tmp_path), table_names(second_hand=True))
        for cell in table.cells
    ]
    for cause in (finding for paper in papers() for finding in read_findings(paper)):
        assert set(cause.methods) <= {cell.method for cell in cells}, cause.title
        assert set(cause.datasets) <= {cell.dataset for cell in cells}, cause.title
        assert set(cause.tables) <= set(table_entries()), cause.title
