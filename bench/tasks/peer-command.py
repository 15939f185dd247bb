"""What a user of delta-rs runs in place of `varve append` or `varve merge`."""

import json
import resource
import sys

import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

verb, table, file = sys.argv[1:]
rows = pq.read_table(file)
if verb == "append":
    write_deltalake(table, rows, mode="append")
else:
    merge = DeltaTable(table).merge(rows, "t.id = s.id", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()

usage = resource.getrusage(resource.RUSAGE_SELF)
peak = usage.ru_maxrss if sys.platform == "darwin" else usage.ru_maxrss * 1024
print(json.dumps({"cpuSeconds": usage.ru_utime + usage.ru_stime, "peakBytes": peak}))
