import { Option } from "commander";
import type { CommandSpec } from "../framework/command.js";
import { inGroup } from "../framework/common-options.js";
import { commaList, duration } from "../framework/values.js";
import { formatOptions, propertyOption } from "../framework/write-options.js";
import type { ReplicateFlags } from "../ingest/replicate.js";

export const replicate: CommandSpec<ReplicateFlags> = {
  name: "replicate",
  summary: "Keep tables in step with those of a PostgreSQL or MySQL database",
  details:
    "The first run copies the tables. Later runs apply what has changed, and exit or keep following. It may be killed at any moment. The password can come from PGPASSWORD or MYSQL_PWD.",
  arguments: {
    "<source>": "postgres://user@host/database or mysql://user@host/database",
    "<target>": "a folder or URL that gets a folder for each table; with --catalog, a namespace",
  },
  options: [
    new Option("--tables <a,b>", "the tables, as TABLE or SCHEMA.TABLE").argParser(commaList),
    new Option("--follow", "keep following until interrupted"),
    new Option("--max-delay <time>", "the time between commits; 500ms by default").argParser(
      duration,
    ),
    new Option("--recopy <a,b>", "copy these tables afresh, with their present columns").argParser(
      commaList,
    ),
    new Option("--as-text <table.column,...>", "replicate these columns as text").argParser(
      commaList,
    ),
    new Option(
      "--name <name>",
      "names the slot and the publication; derived from the target by default",
    ),
    new Option(
      "--drop",
      "remove what replication created in the database, for --tables or for all",
    ).conflicts(["follow", "recopy", "asText"]),
    ...inGroup("New table:", [propertyOption, ...formatOptions]),
  ],
  examples: [
    "varve replicate postgres://varve@db/shop lake/shop --tables orders,customers --follow",
    "varve replicate mysql://varve@db/shop s3://lake/shop --tables orders --table-format iceberg",
    "varve replicate postgres://varve@db/shop lake/shop --drop",
  ],
  async run(session, [source, target], flags) {
    const { runReplicate } = await import("../ingest/replicate.js");
    return runReplicate(session, source, target, flags);
  },
};
