import { TABLES } from "../../packages/core/test/sql/spark/tables.js";
import { startSpark } from "./spark.js";

const SETUP = `
import logging
logging.disable(logging.CRITICAL)
spark.sparkContext.setLogLevel("OFF")
for name, query in tables.items():
    spark.sql(query).createOrReplaceTempView(name)
`;

const ANSWER = `
import json

def answer(query):
    try:
        frame = spark.sql(query)
        fields = frame.schema.fields
        names = [f"c{at}" for at in range(len(fields))]
        shown = frame.toDF(*names).selectExpr("to_json(array(" + ", ".join(f"string({name})" for name in names) + "))")
        # One call fetches every row, where collect() would open a socket.
        found = spark._jvm.java.lang.String.join("\\n", getattr(shown._jdf, "as")(spark._jvm.org.apache.spark.sql.Encoders.STRING()).collectAsList())
        return {
            "columns": [f"{field.name} {field.dataType.simpleString()}" for field in fields],
            "rows": [json.loads(line) for line in found.split("\\n") if line],
        }
    except Exception as error:
        return {"error": getattr(error, "getCondition", lambda: None)() or str(error)[:80]}

result = [answer(query) for query in queries]
`;

/** Starts Spark with the generated queries' tables. An answer is columns and rows, or an error. */
export async function startQueryOracle() {
  const spark = await startSpark({
    settings: {
      "spark.sql.codegen.factoryMode": "NO_CODEGEN",
      "spark.sql.extensions": "",
      "spark.sql.catalog.spark_catalog": "builtin",
      "spark.sql.autoBroadcastJoinThreshold": "-1",
    },
  });
  await spark.run(SETUP, { tables: TABLES });
  return { answer: (queries) => spark.run(ANSWER, { queries }), close: spark.close };
}
