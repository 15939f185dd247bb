import io.delta.kernel.*;
import io.delta.kernel.data.*;
import io.delta.kernel.defaults.engine.DefaultEngine;
import io.delta.kernel.defaults.internal.data.DefaultColumnarBatch;
import io.delta.kernel.defaults.internal.data.vector.DefaultIntVector;
import io.delta.kernel.engine.Engine;
import io.delta.kernel.internal.InternalScanFileUtils;
import io.delta.kernel.internal.data.ScanStateRow;
import io.delta.kernel.internal.util.Utils;
import io.delta.kernel.types.IntegerType;
import io.delta.kernel.unitycatalog.UCCatalogManagedClient;
import io.delta.kernel.unitycatalog.UCTableIdentifier;
import io.delta.kernel.utils.CloseableIterable;
import io.delta.storage.commit.uccommitcoordinator.UCDeltaTokenBasedRestClient;
import java.io.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;

/**
 * Delta Kernel on one of Unity Catalog's managed tables, whose only column is `id int`. Its arguments
 * are the server, and the table's dotted name, id and location. Each line of input is `["read"]`,
 * `["publish"]` or `["append",N]`, and the reply holds the ids that Kernel reads afterwards.
 */
public class KernelWriter {
  static final Engine ENGINE = DefaultEngine.create(new Configuration());

  public static void main(String[] args) throws Exception {
    var replies = System.out;
    System.setOut(System.err);
    var settings = Map.of("uri", args[0], "auth.type", "static", "auth.token", "none", "credentialVending.enabled", "false");
    var client = new UCCatalogManagedClient(new UCDeltaTokenBasedRestClient(settings, Configuration::new));
    var name = args[1].split("\\.");
    var table = new UCTableIdentifier(name[0], name[1], name[2]);
    java.util.function.Supplier<Snapshot> latest =
        () -> client.loadSnapshot(ENGINE, args[2], args[3], table, Optional.empty(), Optional.empty());
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      if (line.contains("append")) append(latest.get(), Integer.parseInt(line.replaceAll("\\D", "")));
      if (line.contains("publish")) latest.get().publish(ENGINE);
      replies.println("{\"result\":" + ids(latest.get()) + "}");
    }
    System.exit(0);
  }

  static void append(Snapshot snapshot, int id) throws IOException {
    var transaction = snapshot.buildUpdateTableTransaction("test", Operation.WRITE).build(ENGINE);
    var state = transaction.getTransactionState(ENGINE);
    ColumnVector[] columns = {new DefaultIntVector(IntegerType.INTEGER, 1, Optional.empty(), new int[] {id})};
    var batch = new FilteredColumnarBatch(new DefaultColumnarBatch(1, snapshot.getSchema(), columns), Optional.empty());
    var data = Transaction.transformLogicalData(ENGINE, state, Utils.singletonCloseableIterator(batch), Map.of());
    var context = Transaction.getWriteContext(ENGINE, state, Map.of());
    var files = ENGINE.getParquetHandler().writeParquetFiles(context.getTargetDirectory(), data, context.getStatisticsColumns());
    transaction.commit(ENGINE, CloseableIterable.inMemoryIterable(Transaction.generateAppendActions(ENGINE, state, files, context)));
  }

  static List<Integer> ids(Snapshot snapshot) throws IOException {
    var ids = new ArrayList<Integer>();
    var scan = snapshot.getScanBuilder().build();
    var state = scan.getScanState(ENGINE);
    for (var listed : scan.getScanFiles(ENGINE).toInMemoryList()) {
      for (var file : listed.getRows().toInMemoryList()) {
        var status = Utils.singletonCloseableIterator(InternalScanFileUtils.getAddFileStatus(file));
        var schema = ScanStateRow.getPhysicalDataReadSchema(state);
        var stored = ENGINE.getParquetHandler().readParquetFiles(status, schema, Optional.empty()).map(read -> read.getData());
        for (var batch : Scan.transformPhysicalData(ENGINE, state, file, stored).toInMemoryList()) {
          batch.getRows().forEachRemaining(row -> ids.add(row.getInt(0)));
        }
      }
    }
    Collections.sort(ids);
    return ids;
  }
}
