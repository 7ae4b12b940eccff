"""A frozen truth set: a project's labels, pool and sampling design in one file, with no record values.

Its first line gives the format's version and the SHA-256 of the rest, which is a ZIP of one JSON file and
some Parquet tables.
"""

import hashlib
import io
import json
import os
import re
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa

from reviewapp.domain import Label, LinkType
from reviewapp.errors import InputError
from reviewapp.evaluation.truth import ProjectTruth
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.stats.pairs import decode, encode
from reviewapp.tables.limits import allowed_size, check_size
from reviewapp.tables.reading import FROZEN_MAGIC

if TYPE_CHECKING:
    from reviewapp.stats.model_assisted import LabelledSample

VERSION = 2
_HEADER = re.compile(FROZEN_MAGIC + rb", version (\d{1,6}), sha256 ([0-9a-f]{64})\n")
_SAMPLES = ("design", "as_match", "as_non_match")


def is_frozen(given: object) -> bool:
    if not isinstance(given, str | os.PathLike) or not os.path.isfile(given) or not os.access(given, os.R_OK):
        return False
    with open(given, "rb") as file:
        return file.read(len(FROZEN_MAGIC)) == FROZEN_MAGIC


def write_frozen(truth: ProjectTruth, file: BinaryIO) -> None:
    contents = _contents(truth)
    file.write(
        FROZEN_MAGIC + f", version {VERSION}, sha256 {hashlib.sha256(contents).hexdigest()}\n".encode()
    )
    file.write(contents)


def checksum(truth: ProjectTruth) -> str:
    """The one that the frozen file has, or would have."""
    return truth.checksum or hashlib.sha256(_contents(truth)).hexdigest()


def _contents(truth: ProjectTruth) -> bytes:
    import pyarrow.parquet

    left, right = decode(truth.pool)
    pool: dict[str, Any] = {
        "left": left,
        "right": right,
        "label": truth.labels,
        "proposed": truth.proposed,
        "train": truth.train,
    }
    tables = {
        "records": pa.table({"id": truth.register.ids.combine_chunks()}),
        "pool": pa.table({name: pa.array(column) for name, column in pool.items()}),
        "split": pa.table({"position": pa.array(truth.split)}),
        "reviewed": pa.table({"record": pa.array(truth.reviewed_records)}),
    }
    for prefix, sample in zip(_SAMPLES, (truth.sample, *(truth.split_samples or ())), strict=False):
        tables |= {f"{prefix}/{name}": table for name, table in _sample_tables(sample).items()}
    about = {
        "project": truth.name,
        "link_type": truth.link_type,
        "sources": dict(zip(truth.register.names, map(int, truth.register.sizes), strict=True)),
        "widened": bool(truth.widened),
        "simulated": bool(truth.simulated),
    } | ({"growth": truth.register.growth} if truth.register.growth else {})
    about |= {"record_sample": asdict(truth.register.sample)} if truth.register.sample else {}
    about |= {} if truth.can_search else {"can_search": False}
    # A bare ZipInfo has a fixed date, so the same labels give the same checksum.
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("about.json"), json.dumps(about))
        for name, table in tables.items():
            pyarrow.parquet.write_table(table, packed := io.BytesIO(), compression="zstd")
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), packed.getvalue())
    return contents.getvalue()


def read_frozen(path: str | os.PathLike[str]) -> ProjectTruth:
    name = Path(path).name
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    header = _HEADER.match(data)
    if header and not 1 <= int(header[1]) <= VERSION:
        raise InputError(
            f"{name} is a frozen truth set of version {int(header[1])}, and this reviewapp reads those up "
            f"to {VERSION}. Use the release that wrote it, or export it again."
        )
    if not header or hashlib.sha256(contents := data[header.end() :]).hexdigest() != header[2].decode():
        raise InputError(f"{name} does not match its checksum: it was damaged or changed. Export it again.")
    try:
        with zipfile.ZipFile(io.BytesIO(contents)) as archive:
            check_size(name, sum(entry.file_size for entry in archive.infolist()), allowed_size(len(data)))
            return _truth(json.loads(archive.read("about.json")), _tables(archive), header[2].decode())
    except InputError:
        raise
    except (zipfile.BadZipFile, pa.ArrowException, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is not a whole frozen truth set ({error}). Export it again.") from error


def _sample_tables(sample: LabelledSample) -> dict[str, pa.Table]:
    parts = {field.name: getattr(sample, field.name) for field in fields(sample)}
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    others = {name: part for name, part in parts.items() if name not in arrays}
    others = {name: part for name, part in others.items() if part is not None}
    others["error_rate"] = asdict(sample.error_rate)
    return {"evidence": pa.table(arrays), "sampling": pa.Table.from_pylist([others])}


def _sample(tables: dict[str, pa.Table], widened: bool) -> LabelledSample:
    from reviewapp.stats.mistakes import ErrorRate
    from reviewapp.stats.model_assisted import LabelledSample

    size, others = len(tables["evidence"]), tables["sampling"].to_pylist()[0]
    # Version 1 drew pairs only, and took every label to be right.
    parts: dict[str, Any] = {
        "reached": np.ones(size, bool),
        "review": np.full(size, -1, np.int32),
        "widened": widened,
    }
    parts |= dict.fromkeys(("wrong", "represents"), np.zeros(size, np.float32))
    parts |= {name: np.asarray(tables["evidence"][name]) for name in tables["evidence"].column_names}
    return LabelledSample(**parts | others | {"error_rate": ErrorRate(**others.get("error_rate", {}))})


def _tables(archive: zipfile.ZipFile) -> dict[str, pa.Table]:
    import pyarrow.parquet

    return {
        name.removesuffix(".parquet"): pyarrow.parquet.ParquetFile(io.BytesIO(archive.read(name))).read()
        for name in archive.namelist()
        if name.endswith(".parquet")
    }


def _truth(about: dict[str, Any], tables: dict[str, pa.Table], checksum: str) -> ProjectTruth:
    sample = [
        _sample(own, about["widened"])
        for prefix in _SAMPLES
        if (own := {name.partition("/")[2]: tables[name] for name in tables if name.startswith(f"{prefix}/")})
    ]
    sizes, first_stage = about["sources"], RecordSample.from_plain(about.get("record_sample"))
    register = Register(
        tuple(sizes), tuple(sizes.values()), tables["records"]["id"], about.get("growth", ()), first_stage
    )
    left, right, labels, proposed = (
        np.asarray(tables["pool"][key]) for key in ("left", "right", "label", "proposed")
    )
    fits = len(register.source) == len(register) and all(len(each.labels) == len(labels) for each in sample)
    if not fits or not ((left >= 0) & (right < len(register)) & np.isin(labels, list(Label))).all():
        raise ValueError("its tables do not agree")
    return ProjectTruth(
        register=register,
        link_type=LinkType(about["link_type"]),
        pool=encode(left, right),
        labels=labels,
        sample=sample[0],
        widened=about["widened"],
        proposed=proposed,
        # Version 1 had no split, so a matcher can have been trained on any of its labels.
        train=np.asarray(tables["pool"]["train"]) if "train" in tables["pool"].column_names else labels >= 0,
        split=np.asarray(tables["split"]["position"]),
        reviewed_records=np.asarray(tables["reviewed"]["record"]),
        can_search=about.get("can_search", True),
        name=about["project"],
        simulated=about["simulated"],
        split_samples=(sample[1], sample[2]) if len(sample) == 3 else None,
        checksum=checksum,
    )
