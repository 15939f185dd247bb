"""Writes TPC-H's tables as Parquet files, and its queries as JSON. Arguments: FOLDER SCALE."""

import json
import sys
from pathlib import Path

import duckdb
import duckdb_extension_tpch

folder, scale = Path(sys.argv[1]), float(sys.argv[2])
folder.mkdir()
extension = next(Path(duckdb_extension_tpch.__path__[0]).rglob("tpch.duckdb_extension"))
connection = duckdb.connect(config={"autoinstall_known_extensions": False})
connection.load_extension(str(extension))
connection.execute(f"CALL dbgen(sf = {scale})")
for (name,) in connection.execute("SHOW TABLES").fetchall():
    connection.table(name).write_parquet(str(folder / f"{name}.parquet"))
queries = [query for _, query in connection.execute("FROM tpch_queries()").fetchall()]
(folder / "queries.json").write_text(json.dumps(queries))
