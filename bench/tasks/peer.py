"""The side of delta-rs and PyIceberg in the comparisons. It is run as main.js is."""

import gc
import json
import os
import resource
import subprocess
import sys
import time
import timeit

import pyarrow as pa
from deltalake import CommitProperties, DeltaTable, WriterProperties, write_deltalake

SNAPPY = WriterProperties(compression="SNAPPY")
# By default, a writer gives up after 15 lost races.
PERSISTENT = CommitProperties(max_commit_retries=100_000)


def read_input(input):
    with pa.OSFile(input["path"]) as file:
        return pa.ipc.open_stream(file).read_all()


def iceberg_catalog(table):
    from pyiceberg.catalog.sql import SqlCatalog

    os.makedirs(table, exist_ok=True)
    catalog = SqlCatalog("bench", uri=f"sqlite:///{table}/catalog.db", warehouse=f"file://{table}")
    catalog.create_namespace_if_not_exists("db")
    return catalog


def iceberg_opener(table):
    """Varve's tables have a version hint, and PyIceberg's own are in its catalog."""
    from pyiceberg.table import StaticTable

    if os.path.exists(f"{table}/metadata/version-hint.text"):
        return lambda: StaticTable.from_metadata(table)
    catalog = iceberg_catalog(table)
    return lambda: catalog.load_table("db.events")


def create(schema, table, format=None, properties=None, storage=None):
    """Returns the function that appends to the new table."""
    if format == "iceberg":
        snappy = {"write.parquet.compression-codec": "snappy"}
        return iceberg_catalog(table).create_table("db.events", schema, properties=snappy).append
    target = DeltaTable.create(table, schema, configuration=properties, storage_options=storage)
    return lambda rows: write_deltalake(target, rows, mode="append", writer_properties=SNAPPY)


def orc_table(input, table):
    """An Iceberg table of one ORC file, whose columns are found by a name mapping."""
    from pyarrow import orc
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    events = read_input(input)
    target = iceberg_catalog(table).create_table("db.events", events.schema)
    path = f"{target.location().removeprefix('file://')}/events.orc"
    orc.write_table(events, path, compression="snappy", dictionary_key_size_threshold=0.8)
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"file://{path}",
        file_format=FileFormat.ORC,
        partition=Record(),
        record_count=len(events),
        file_size_in_bytes=os.path.getsize(path),
    )
    with target.transaction() as transaction:
        mapping = target.schema().name_mapping.model_dump_json()
        transaction.set_properties({"schema.name-mapping.default": mapping})
        with transaction.update_snapshot().fast_append() as append:
            append.append_data_file(file)
    os.link(target.metadata_location.removeprefix("file://"), f"{table}/db/events/metadata/v1.metadata.json")
    return lambda: None


def build(input, commits, **options):
    events = read_input(input)
    append = create(events.schema, **options)

    def run():
        for commit in range(commits):
            first, end = (n * len(events) // commits for n in (commit, commit + 1))
            append(events.slice(first, end - first))

    return run


def smallAppends(table, input, first, appends, size, storage=None):
    events = read_input(input)
    rows = events.slice(first, appends * size).to_pylist()

    def run():
        target = DeltaTable(table, storage_options=storage)
        for start in range(0, len(rows), size):
            batch = pa.Table.from_pylist(rows[start : start + size], events.schema)
            write_deltalake(
                target, batch, mode="append", writer_properties=SNAPPY, commit_properties=PERSISTENT
            )

    return run


def appendArrow(input, **options):
    events = read_input(input)
    append = create(events.schema, **options)
    return lambda: append(events)


def appendRows(input, **options):
    events = read_input(input)
    schema, rows = events.schema, events.to_pylist()
    append = create(schema, **options)
    return lambda: append(pa.Table.from_pylist(rows, schema))


def checkpoint(table):
    return DeltaTable(table).create_checkpoint


def planFiles(table, where=None, storage=None):
    def run():
        uris = DeltaTable(table, storage_options=storage).file_uris(file_pruning_predicate=where)
        return lambda: pa.table({"name": [uri.rsplit("/", 1)[1] for uri in uris]})

    return run


def scan(table, format=None, columns=None, where=None, storage=None):
    open_iceberg = iceberg_opener(table) if format == "iceberg" else None

    def run():
        if open_iceberg:
            result = open_iceberg().scan().to_arrow()
        else:
            result = pa.table(DeltaTable(table, storage_options=storage).scan(columns, where))
        return lambda: result

    return run


def upsert(table, input, format=None):
    source = read_input(input)
    if format == "iceberg":
        open_iceberg = iceberg_opener(table)
        return lambda: open_iceberg().upsert(source, join_cols=["id"])

    def run():
        merge = DeltaTable(table).merge(
            source, "t.id = s.id", source_alias="s", target_alias="t", writer_properties=SNAPPY
        )
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    return run


def optimize(table, targetSize, zOrderBy=None):
    options = {"target_size": targetSize, "writer_properties": SNAPPY}
    if zOrderBy:
        return lambda: DeltaTable(table).optimize.z_order(zOrderBy, **options)
    return lambda: DeltaTable(table).optimize.compact(**options)


def readChanges(table, fromVersion):
    def run():
        changes = pa.table(DeltaTable(table).load_cdf(starting_version=fromVersion))
        return lambda: changes.drop_columns(["_commit_timestamp"])

    return run


def writeParquet(input, path):
    import pyarrow.parquet as pq

    return lambda: pq.write_table(read_input(input), path)


def command(verb, table, file):
    script = os.path.join(os.path.dirname(__file__), "peer-command.py")
    return lambda: json.loads(subprocess.check_output([sys.executable, script, verb, table, file]))


def export(rows, path):
    def plain(type):
        if pa.types.is_struct(type):
            return pa.struct([field.with_type(plain(field.type)) for field in type])
        if pa.types.is_list(type):
            return pa.list_(plain(type.value_type))
        return pa.string() if type in (pa.string_view(), pa.large_string()) else type

    schema = pa.schema([(field.name, plain(field.type)) for field in rows.schema])
    with pa.ipc.new_stream(path, schema) as writer:
        for batch in rows.to_batches():
            writer.write_batch(batch.cast(schema))


def main():
    parameters = json.loads(sys.argv[1])
    task, export_to = parameters.pop("task"), parameters.pop("exportTo", None)
    repeats = parameters.pop("repeats", 0)
    if "storage" in parameters:
        # delta-rs takes the emulator's address only from here.
        os.environ["AZURITE_BLOB_STORAGE_URL"] = parameters["storage"]["endpoint"].rsplit("/", 1)[0]
    timed = globals()[task](**parameters)
    gc.collect()
    print("ready", flush=True)
    sys.stdin.read()

    started, cpu_before = time.perf_counter(), time.process_time()
    rows = timed()
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_before
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    facts = {"repeatSeconds": timeit.repeat(timed, number=1, repeat=repeats)}
    if export_to:
        export(rows(), export_to)
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    report = {"seconds": seconds, "cpuSeconds": cpu_seconds, "peakBytes": peak_bytes}
    if task == "command":
        report.update(rows)
    print(json.dumps({**report, "facts": facts}))


main()
