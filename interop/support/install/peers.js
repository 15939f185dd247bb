/** Every peer and its pinned version. Each function installs on first use and returns paths. */
import { join } from "node:path";
import { condaEnvironment, mavenJars, pipEnvironment, runTool } from "./clients.js";

const PYARROW = "pyarrow==27.0.0";

/** Returns an interpreter that has delta-rs, PyArrow and PyIceberg. */
export function installPython() {
  return pipEnvironment("python", [
    "deltalake==1.7.0",
    PYARROW,
    "pyiceberg[pyarrow,pyiceberg-core,sql-sqlite]==0.12.0",
  ]);
}

/** Returns an interpreter that has DuckDB and its extension for TPC-H's data and queries. */
export function installTpch() {
  return pipEnvironment("tpch", ["duckdb==1.5.5", "duckdb-extension-tpch==1.5.5"]);
}

/** Returns the server's executable. */
export async function installMinio() {
  return join(await condaEnvironment("minio", ["minio-server=2025.01.20.14.49.07"]), "bin/minio");
}

/** Returns an interpreter that has PySpark, and the folder of the Delta and Iceberg jars. */
export async function installSpark() {
  await runTool("java", ["-version"]);
  const python = await pipEnvironment("spark", ["pyspark==4.1.4", "delta-spark==4.4.1", PYARROW]);
  const jars = await mavenJars(
    "spark-jars",
    [
      "io.delta:delta-spark_4.1_2.13:4.4.1",
      "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
    ],
    // Spark brings its own versions of these.
    [
      "com.fasterxml.jackson.core",
      "org.apache.hadoop",
      "org.apache.logging.log4j",
      "org.apache.parquet",
      "org.roaringbitmap",
      "org.scala-lang",
      "org.slf4j",
    ].map((group) => `${group}:*`),
  );
  return { python, jars };
}

/** Returns the folder of the jar with which Spark reaches Iceberg tables on S3. */
export function installIcebergAws() {
  return mavenJars("iceberg-aws", ["org.apache.iceberg:iceberg-aws-bundle:1.12.0"]);
}

/** Returns the prefix that holds Trino and its own Java. */
export function installTrino() {
  return condaEnvironment("trino", ["trino-server=434"]);
}

/** Returns the folder of PostgreSQL's programs. */
export async function installPostgres() {
  return join(await condaEnvironment("postgres", ["postgresql=18.6"]), "bin");
}

/** Returns the server's executable. */
export async function installMysql() {
  return join(await condaEnvironment("mysql", ["mysql-server=9.6.0"]), "bin/mysqld");
}

/** Returns the folder of a Kafka broker's jars. */
export async function installKafka() {
  await runTool("java", ["-version"]);
  return mavenJars("kafka", ["org.apache.kafka:kafka_2.13:4.4.0"]);
}

/** Returns the folder of the jars for a name node and a data node. */
export async function installHdfs() {
  await runTool("javac", ["-version"]);
  // The shaded jars of hadoop-client-minicluster do not serve WebHDFS.
  const modules = ["common", "hdfs", "hdfs-client"];
  return mavenJars(
    "hdfs",
    modules.map((module) => `org.apache.hadoop:hadoop-${module}:3.4.2`),
  );
}

/** Returns the `weed` executable. */
export async function installSeaweed() {
  return join(await condaEnvironment("seaweedfs", ["seaweedfs=4.18"]), "bin/weed");
}

/** Returns the folder of the jars for a Flink mini-cluster with the Iceberg connector. */
export async function installFlink() {
  await runTool("javac", ["-version"]);
  const modules = [
    "clients",
    "connector-base",
    "connector-files",
    "table-api-java-bridge",
    "table-planner-loader",
    "table-runtime",
  ];
  return mavenJars("flink", [
    ...modules.map((module) => `org.apache.flink:flink-${module}:1.20.3`),
    "org.apache.iceberg:iceberg-flink-runtime-1.20:1.11.0",
    "org.apache.hadoop:hadoop-client-runtime:3.4.2",
  ]);
}
