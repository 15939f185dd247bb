import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Runs a name node and a data node. Each argument is a setting, as KEY=VALUE. */
public class Hdfs {
  public static void main(String[] settings) throws Exception {
    // Without this, the formatting and the two nodes clash over the names of their metrics.
    DefaultMetricsSystem.setMiniClusterMode(true);
    Configuration configuration = new HdfsConfiguration();
    for (String setting : settings) {
      String[] pair = setting.split("=", 2);
      configuration.set(pair[0], pair[1]);
    }
    NameNode.format(configuration);
    NameNode nameNode = NameNode.createNameNode(new String[0], configuration);
    DataNode.createDataNode(new String[0], configuration);
    nameNode.join();
  }
}
