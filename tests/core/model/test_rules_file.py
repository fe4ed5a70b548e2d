import json
import tomllib

import pytest

from slicewise import (
    AcceptedLoss,
    AllOf,
    AnyOf,
    Between,
    Domain,
    InputError,
    Limit,
    Listed,
    Margin,
    OneOf,
    Rules,
    Source,
)

ODD = 'a "b".c = \\e \x1b\n[x] é'
EVERYTHING = Rules(
    margin=0,
    group_by="video",
    exact=True,
    samples="cases",
    slice_by=["weather", ("weather", "time")],
    required=["Fast"],
    cases={
        "Fast": AllOf([Between("speed", 50.5, None), OneOf("object.class", ["car", 7, None])]),
        "Twice": AllOf([Between("speed", 1, 9), OneOf("speed", [5], negate=True)]),
        "Either": AnyOf([OneOf("weather", [None]), AllOf([Listed(["007"]), Between("speed")])]),
        ODD: OneOf(ODD, [ODD]),
    },
    must_pass={"Key": Listed(["1"], ["1: car at 0,0,5,5"])},
    margins=[Margin("recall", 0, "*")],
    limits=[Limit("ece", most=0.05), Limit("recall", least=0, most=1, slice="Fast")],
    coverage=Domain(
        values={"weather": ["sun", None], "speed": [(None, 30), (30, None)]},
        combine=[["weather", "speed"]],
        skip=[{"weather": "sun", "speed": (30, None)}],
        weakness=0.05,
        required=True,
    ),
)


def loaded(text, encoding="utf-8"):
    return Rules.load(Source("rules.toml", text.encode(encoding)))


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")],
)
def test_every_rule_survives_a_file_however_it_was_saved(encoding, ending):
    text = EVERYTHING.to_toml()
    back = loaded(text.replace("\n", ending), encoding)
    assert tomllib.loads(text) == EVERYTHING.to_dict() == back.to_dict()
    assert (back.cases, back.must_pass, back.coverage) == (
        EVERYTHING.cases,
        EVERYTHING.must_pass,
        EVERYTHING.coverage,
    )
    assert (list(back.limits), list(back.margins), back.margin) == (
        EVERYTHING.limits,
        EVERYTHING.margins,
        0,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("margin = ", "not valid TOML"),
        ("# margin = 0.02", "holds no rule"),
        ('group_by = ""', "at `group_by`"),
        ("margn = 0.1", "no key `margn`"),
        ('margin = "1%"', "at `margin`"),
        ("margin = 5", "margin of 5"),
        ("margin = nan", "margin of nan"),
        ('[[limits]]\nmetric = "ece"\nmax = 1', "no key `max`"),
        ('[[limits]]\nmetric = "ece"', "needs a least value"),
        ('[[limits]]\nmetric = "ece"\nmost = 1\nmargin = 0.1', "above the first table"),
        ('[[margins]]\nmetric = "AP"', "lacks the key `margin`"),
        ('[[margins]]\nmetric = "AP"\nmargin = 0\n' * 2, "two margins"),
        ('[cases.A]\nweather = "rain"', "exactly one of where"),
        ('[cases.A]\nwhere = {object.class = "car"}', "needs quotes"),
        ("[cases.A]\nwhere = {wet = true}", "in quotes"),
        ("[cases.A]\nwhere = {speed = {from = 9, below = 3}}", "range of 'speed'"),
        ('[cases."All samples"]\nids = [1]', "cannot be called"),
        ('[coverage]\ncombine = [["a", "b"]]\nvalues = {a = [1]}', "no values for 'b'"),
        ("[coverage]\nweakness = 10\nvalues = {a = [1]}", "weakness of 10"),
        (
            '[coverage]\ncombine = [["a", "b"]]\nvalues = '
            f"{{a = {[*range(50)]}, b = {[*range(50)]}}}",
            "2,600 conditions",
        ),
    ],
)
def test_a_fault_names_the_file_and_the_cause(text, words):
    with pytest.raises(InputError) as raised:
        loaded(text)
    assert str(raised.value).startswith("rules.toml: ") and words in str(raised.value)


def test_the_stored_form_keeps_its_order_since_it_is_hashed():
    rules = Rules(
        exact=False,
        safeguards=False,
        safeguard_width=0,
        limits=[Limit("ece", most=1, slice="A")],
        coverage=Domain(values={"a": [1, 2]}, combine=[["a"]], skip=[{"a": 2}], required=True),
        accepted=[AcceptedLoss("f1", slice="A", baseline=1, candidate=0, reason="Known")],
    )
    assert json.dumps(rules.to_dict()) == (
        '{"margin": 0.01, "safeguard_width": 0.0, '
        '"limits": [{"metric": "ece", "most": 1.0, "slice": "A"}], '
        '"accepted": [{"metric": "f1", "slice": "A", "baseline": 1.0, "candidate": 0.0, '
        '"reason": "Known"}], '
        '"coverage": {"weakness": 0.1, "required": true, "combine": [["a"]], "skip": [{"a": 2}], '
        '"values": {"a": [1, 2]}}, '
        '"exact": false, "safeguards": false}'
    )
    assert Rules().to_dict() == {"margin": 0.01}
