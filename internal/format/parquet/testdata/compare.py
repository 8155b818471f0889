"""Takes pairs of paths: a Parquet file, and an Arrow stream of the rows that it should hold.

Prints a line for each column that pyarrow reads otherwise, and for each file that it cannot read.
"""
import sys

import pyarrow as pa
import pyarrow.parquet as pq


def plain(values):
    """Returns Python values that compare exactly, whatever their width, unit or field names."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return plain(values.dictionary_decode())
    if isinstance(values, pa.ExtensionArray):
        return plain(values.storage)
    if pa.types.is_struct(kind):
        items = list(zip(*(plain(field) for field in values.flatten())))
    elif pa.types.is_list(kind) or pa.types.is_map(kind):
        elements, ends = plain(values.values), values.offsets.to_pylist()
        items = [elements[start:end] for start, end in zip(ends, ends[1:])]
    elif pa.types.is_interval(kind):
        items = [value and tuple(value) for value in values.to_pylist()]
    elif pa.types.is_temporal(kind):
        factor = {"ms": 10**6, "us": 1000}.get(getattr(kind, "unit", ""), 1)
        counts = values.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        items = [count and count * factor for count in counts.to_pylist()]
    elif pa.types.is_floating(kind):
        items = [repr(value) for value in values.cast(pa.float64()).to_pylist()]
    else:
        items = values.to_pylist()
    return [item if valid else None for item, valid in zip(items, values.is_valid().to_pylist())]


def column(table, index):
    values = [value for chunk in table.column(index).chunks for value in plain(chunk)]
    return [value.encode() if isinstance(value, str) else value for value in values]


for path, stream in zip(sys.argv[1::2], sys.argv[2::2]):
    want = pa.ipc.open_stream(stream).read_all()
    want.validate()
    try:
        got = pq.ParquetFile(path, coerce_int96_timestamp_unit="us", page_checksum_verification=True).read()
    except (OSError, pa.ArrowException) as error:
        print("unread", path, str(error).splitlines()[0])
        continue
    if got.column_names != want.column_names:
        print("differs", path, got.column_names)
        continue
    for index, name in enumerate(got.column_names):
        if column(got, index) != column(want, index):
            print("differs", path, name)
