"""Pairs join the pool without its being loaded again."""

import pytest

from reviewapp.stats.pairs import encode
from reviewapp.store import parts
from reviewapp.store.pool import admit, pool_codes, positions_in_pool

pytestmark = pytest.mark.storage


def test_earlier_readers_and_rolled_back_writes_each_see_their_own_pool(tiny, monkeypatch):
    store, (ab, ce, df) = tiny("ab cd")._store, encode([0, 2, 3], [1, 4, 5])
    with store.read() as earlier:
        first = pool_codes(earlier).tolist()
        assert positions_in_pool(earlier, encode([0, 2], [1, 4])).tolist() == [first.index(ab), -1]
        with monkeypatch.context() as patch:
            patch.delattr(parts, "read_table")
            with pytest.raises(KeyError), store.write() as tx:
                admit(tx, encode([2, 6], [4, 7]))
                raise KeyError
            with store.write() as tx:
                assert admit(tx, encode([3, 0, 2], [5, 1, 4])).tolist() == [3, first.index(ab), 2]
            assert pool_codes(earlier).tolist() == first
            with store.read() as tx:
                assert pool_codes(tx).tolist() == [*first, ce, df]
    store.cache.clear()
    with store.read() as tx:
        assert pool_codes(tx).tolist() == [*first, ce, df]
