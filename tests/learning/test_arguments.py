import pandas as pd
import pytest

import oddsmith
from oddsmith.errors import OddsmithError

MODEL = oddsmith.load("sprinkler")
CASES = {"wet": ["yes", "no"], "rain": ["yes", "no"]}


@pytest.mark.parametrize(
    ("function", "arguments", "options", "message"),
    [
        ("score", (MODEL, CASES, 3), {}, "no node `3`"),
        ("score", (MODEL, CASES), {"output": 3}, "a file's name"),
        ("score", (MODEL, CASES), {"progress": 3}, "must be a function"),
        ("sample", (MODEL, 1), {"output": 3}, "a file's name"),
        ("sample", (MODEL, 1), {"progress": 3}, "must be a function"),
        ("fit", (MODEL, CASES, 3.5), {}, "no node `3.5`"),
        ("fit", (MODEL, CASES), {"scheduler": 3}, "an address or a Dask client"),
        ("fit", (MODEL, ""), {}, "cannot be a file's name"),
        ("fit", (MODEL, "a\0"), {}, "cannot be a file's name"),
        ("fit", (MODEL, pd.Series(["yes"], name="x")), {}, "as a table|no column"),
        ("learn", (CASES,), {"require": 3}, "not an arc"),
        ("learn", (CASES,), {"ignore": 3.5}, "no column `3.5`"),
    ],
)
def test_a_wrong_argument_is_named(function, arguments, options, message):
    with pytest.raises(OddsmithError, match=message):
        getattr(oddsmith, function)(*arguments, **options)


def test_bytes_are_no_table():
    with pytest.raises(oddsmith.ArgumentError, match="cannot read this bytes as a table"):
        oddsmith.learn(b"rain,wet")
