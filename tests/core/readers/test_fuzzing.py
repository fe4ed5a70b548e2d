from itertools import islice

import pytest

from fuzzing import attempt, damaged_cases


@pytest.mark.long
@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_is_read_or_refused_in_our_own_words(seed):
    accepted = [attempt(case) for case in islice(damaged_cases(seed), 100)]
    assert 10 < sum(accepted) < 90
