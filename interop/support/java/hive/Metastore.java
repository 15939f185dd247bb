import java.sql.DriverManager;
import org.apache.hadoop.hive.metastore.HiveMetaStore;

/** Runs a Hive Metastore of either version on an in-memory Derby. Arguments: a port and a warehouse. */
public class Metastore {
  static final String DATABASE = "jdbc:derby:memory:metastore;create=true";

  /** The metastore creates its other tables itself, and its jars hold no script for these. */
  static final String[] LOCK_TABLES = {
    "CREATE TABLE NEXT_LOCK_ID (NL_NEXT BIGINT NOT NULL)",
    "INSERT INTO NEXT_LOCK_ID VALUES (1)",
    "CREATE TABLE TXN_LOCK_TBL (TXN_LOCK BIGINT NOT NULL)",
    "INSERT INTO TXN_LOCK_TBL VALUES (1)",
    "CREATE TABLE AUX_TABLE (MT_KEY1 VARCHAR(128) NOT NULL, MT_KEY2 BIGINT NOT NULL,"
        + " MT_COMMENT VARCHAR(255), PRIMARY KEY (MT_KEY1, MT_KEY2))",
    "CREATE TABLE HIVE_LOCKS (HL_LOCK_EXT_ID BIGINT NOT NULL, HL_LOCK_INT_ID BIGINT NOT NULL,"
        + " HL_TXNID BIGINT, HL_DB VARCHAR(128), HL_TABLE VARCHAR(256), HL_PARTITION VARCHAR(767),"
        + " HL_LOCK_STATE CHAR(1), HL_LOCK_TYPE CHAR(1), HL_LAST_HEARTBEAT BIGINT,"
        + " HL_ACQUIRED_AT BIGINT, HL_USER VARCHAR(128), HL_HOST VARCHAR(128),"
        + " HL_HEARTBEAT_COUNT INTEGER, HL_AGENT_INFO VARCHAR(128), HL_BLOCKEDBY_EXT_ID BIGINT,"
        + " HL_BLOCKEDBY_INT_ID BIGINT, PRIMARY KEY (HL_LOCK_EXT_ID, HL_LOCK_INT_ID))",
  };

  public static void main(String[] args) throws Throwable {
    System.setProperty("derby.locks.waitTimeout", "2");
    try (var connection = DriverManager.getConnection(DATABASE, "APP", "mine")) {
      for (String statement : LOCK_TABLES) connection.createStatement().execute(statement);
    }
    System.setProperty("javax.jdo.option.ConnectionURL", DATABASE);
    System.setProperty("datanucleus.connectionPoolingType", "HikariCP");
    System.setProperty("datanucleus.schema.autoCreateAll", "true");
    System.setProperty("hive.metastore.schema.verification", "false");
    System.setProperty("hive.metastore.warehouse.dir", args[1] + "/managed");
    System.setProperty("hive.metastore.warehouse.external.dir", args[1]);
    System.setProperty("metastore.expression.proxy",
        "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy");
    System.setProperty("metastore.task.threads.always",
        "org.apache.hadoop.hive.metastore.events.EventCleanerTask");
    System.setProperty("metastore.housekeeping.threads.on", "false");
    HiveMetaStore.main(new String[] {"-p", args[0]});
  }
}
