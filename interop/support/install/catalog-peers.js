/** The catalog servers and their clients, pinned. Each function installs on first use. */
import { mavenJars, pipEnvironment } from "./clients.js";

/** Returns an interpreter that has moto, and PyIceberg with its Glue and PostgreSQL clients. */
export function installCatalogPython() {
  return pipEnvironment("catalog-python", [
    "moto[glue]==5.2.7",
    "flask==3.1.2",
    "flask-cors==6.0.1",
    "pyarrow==27.0.0",
    "pyiceberg[pyarrow,glue,sql-sqlite,sql-postgres]==0.12.0",
  ]);
}

/** Returns the folder of what the metastore among Spark's jars lacks to run as a server. */
export function installHive2Extras() {
  return mavenJars(
    "hive2-extras",
    ["com.lmax:disruptor:3.4.4", "com.jolbox:bonecp:0.8.0.RELEASE"],
    ["*:*"],
  );
}

/** Returns the folder of the jars of Hive's standalone metastore, version 4. */
export function installHive4() {
  return mavenJars(
    "hive-metastore",
    [
      "org.apache.hive:hive-standalone-metastore-server:4.0.1",
      "org.apache.hadoop:hadoop-common:3.3.6",
      "org.apache.hadoop:hadoop-hdfs:3.3.6",
      "org.apache.hadoop:hadoop-mapreduce-client-core:3.3.6",
    ],
    ["org.apache.hadoop:hadoop-client-api", "org.slf4j:slf4j-log4j12"],
  );
}

/** Returns the folder of the jars of Unity Catalog's open-source server. */
export function installUnityServer() {
  return mavenJars("unity-server", [
    "io.unitycatalog:unitycatalog-server:0.8.0",
    "com.linecorp.armeria:armeria:1.40.0",
    "com.linecorp.armeria:armeria-prometheus1:1.36.0",
  ]);
}

/** Returns the folder of the drivers with which Spark reaches a SQL catalog. */
export function installJdbcDrivers() {
  return mavenJars("jdbc-drivers", [
    "org.postgresql:postgresql:42.7.4",
    "org.xerial:sqlite-jdbc:3.47.1.0",
  ]);
}
