"""Made-up rows that reach each of ORC's encodings, saved as ORC and, for comparison, as Parquet.

Run with a folder, it writes the samples that packages/core/test/data-files/orc.test.ts reads.
"""

import decimal
import random
import sys

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq


def sample_table(count, seed):
    rng = random.Random(seed)

    def column(make, arrow_type, nulls=0.2):
        return pa.array([None if rng.random() < nulls else make(i) for i in range(count)], arrow_type)

    def signed(bits):
        return rng.getrandbits(bits) - 2 ** (bits - 1)

    def text(_=None):
        return "".join(rng.choices("abcé€😀 ", k=rng.randrange(12)))

    def exact(digits, scale):
        return decimal.Decimal(f"{rng.randrange(-(10**digits) + 1, 10**digits)}e-{scale}")

    def some(make):
        return [None if rng.random() < 0.1 else make() for _ in range(rng.randrange(4))]

    def micros(_):
        return signed(53) // 10 ** rng.randrange(7) * 10 ** rng.randrange(3)

    point = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    return pa.table(
        {
            "id": column(lambda i: i, pa.int64(), 0),
            "falling": column(lambda i: 2**33 - i * i * 977, pa.int64(), 0),
            "repeats": column(lambda i: (i // 7) * -(2**40), pa.int64(), 0),
            "outliers": column(lambda i: 2**45 + i if i % 97 == 50 else rng.randrange(-90, 90), pa.int64(), 0),
            "widths": column(lambda i: signed(1 + (i // 600 + seed) % 64), pa.int64(), 0),
            "extremes": column(lambda i: rng.choice([-(2**63), 2**63 - 1, 0]), pa.int64()),
            "flag": column(lambda i: rng.random() < 0.5, pa.bool_()),
            "tiny": column(lambda i: signed(8) if i % 40 < 20 else 7, pa.int8()),
            "small": column(lambda i: signed(16), pa.int16()),
            "whole": column(lambda i: signed(32), pa.int32()),
            "single": column(lambda i: rng.choice([0.5, -1e30, float("nan")]), pa.float32()),
            "real": column(lambda i: rng.gauss(0, 1e6), pa.float64()),
            "text": column(text, pa.string()),
            "city": column(lambda i: rng.choice(["Lyon", "Graz", "", "Łódź"]), pa.string()),
            "bytes": column(lambda i: rng.randbytes(rng.randrange(6)), pa.binary()),
            "price": column(lambda i: exact(rng.randrange(1, 10), 2), pa.decimal128(9, 2)),
            "vast": column(lambda i: exact(rng.randrange(1, 39), 10), pa.decimal128(38, 10)),
            "day": column(lambda i: rng.randrange(-700_000, 100_000), pa.date32()),
            "local": column(micros, pa.timestamp("us")),
            "instant": column(micros, pa.timestamp("us", "UTC")),
            "nothing": column(text, pa.string(), 1),
            "points": column(lambda i: some(lambda: {"x": i, "tags": some(text)}), pa.list_(point)),
            "home": column(lambda i: {"x": rng.choice([i, None]), "tags": rng.choice([[text()], None])}, point),
            "scores": column(lambda i: [(f"k{n}", v) for n, v in enumerate(some(lambda: signed(20)))], pa.map_(pa.string(), pa.int32())),
        }
    )


def write_sample(path, count, seed, **options):
    """Writes the same rows to `path`.orc and `path`.parquet."""
    table = sample_table(count, seed)
    orc.write_table(table, f"{path}.orc", dictionary_key_size_threshold=0.3, **options)
    pq.write_table(table, f"{path}.parquet", compression="zstd", store_schema=False)


if __name__ == "__main__":
    folder = sys.argv[1]
    write_sample(f"{folder}/plain", 150, 1, stripe_size=1, batch_size=100)
    write_sample(f"{folder}/first-version", 40, 2, file_version="0.11", compression="lz4")
