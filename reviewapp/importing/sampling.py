"""Cutting a linkage down to some sampled records, their pairs and their partners."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.numbering import with_sampled_end
from reviewapp.keys.presence import Mask, Numbers
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample


def cut_down(
    sources: Sequence[Source],
    links: Pairs | Clusters | None,
    sample: RecordSample,
    candidates: Numbers | None = None,
) -> tuple[list[Source], Pairs | Clusters | None]:
    """Of records and an output that hold at least all that the sample needs, just that."""
    records = Register.of(sources, sample=sample)
    # Which sources have a sampled id shows how to read a later file that names no sources.
    kept = np.array(pc.is_in(records.ids, records.ids.filter(records.sampled).combine_chunks()))
    if links is not None:
        links, sides = with_sampled_end(links, records)
        kept[np.concatenate(sides)] = True
    if candidates is not None:
        kept[candidates] = True
    return [_in_order(source, kept[records.source == at]) for at, source in enumerate(sources)], links


def _in_order(source: Source, kept: Mask) -> Source:
    """By id, since engines give their rows in no fixed order."""
    rows = np.flatnonzero(kept)[pc.sort_indices(source.ids.filter(kept))]
    return replace(source, ids=source.ids.take(rows), fields=source.fields.take(rows))
