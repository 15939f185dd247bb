import io.delta.storage.HDFSLogStore;
import java.io.IOException;
import java.io.Writer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.Iterator;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * Lets Spark commit to a Delta table on local disk while other processes do.
 *
 * <p>Spark's default checks that a commit is absent and then renames onto its name, which replaces
 * a commit that arrived in between. A hard link fails instead. See docs/guides/engines.md.
 */
public class LinkLogStore extends HDFSLogStore {
  public LinkLogStore(Configuration configuration) {
    super(configuration);
  }

  @Override
  public void write(Path path, Iterator<String> lines, Boolean overwrite, Configuration configuration)
      throws IOException {
    if (overwrite) {
      super.write(path, lines, true, configuration);
      return;
    }
    var commit = java.nio.file.Path.of(path.toUri().getPath());
    var draft = commit.resolveSibling("." + UUID.randomUUID() + ".tmp");
    try {
      try (Writer writer = Files.newBufferedWriter(draft)) {
        while (lines.hasNext()) writer.write(lines.next() + "\n");
      }
      flush(draft);
      // Throws FileAlreadyExistsException, which is how Delta learns that it lost the race.
      Files.createLink(commit, draft);
      flush(commit.getParent());
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static void flush(java.nio.file.Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ)) {
      channel.force(true);
    }
  }
}
