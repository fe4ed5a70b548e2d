import pyarrow as pa
import pytest

from slicewise.core.text_buffers import are_ascii, trimmed


@pytest.mark.parametrize("odd", ["", " a", "a\t", "\N{NO-BREAK SPACE}a", "a\u3000", "é", "a b"])
@pytest.mark.parametrize("place", [0, 1, 1500, 2999])
def test_one_odd_cell_in_a_long_column_is_seen(odd, place):
    cells = ["", "plain", "x"] * 1000
    cells[place] = odd
    whole = pa.array([" é ", *cells, " é "], pa.large_string())[1:-1]
    for column in (whole, pa.chunked_array([whole[:1], whole[1:1], whole[1:]])):
        assert trimmed(column).to_pylist() == [cell.strip() for cell in cells]
        assert are_ascii(column) == odd.isascii()
