import pytest

from sequences import Walk


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.long
def test_what_is_stored_stays_true_through_any_sequence_of_work(seed, tmp_path):
    Walk(seed, tmp_path).take(30)
