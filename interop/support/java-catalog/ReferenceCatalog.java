import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.iceberg.Files;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.*;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.*;
import org.apache.iceberg.rest.responses.ConfigResponse;

/** Serves Apache Iceberg's own REST handlers on 127.0.0.1. Arguments: a port and a warehouse folder. */
public class ReferenceCatalog {
  static final JdbcCatalog CATALOG = new JdbcCatalog(properties -> new LocalFiles(), null, true);
  static ObjectMapper json;

  public static void main(String[] args) throws Exception {
    var mapper = Class.forName("org.apache.iceberg.rest.RESTObjectMapper").getDeclaredMethod("mapper");
    mapper.setAccessible(true);
    json = (ObjectMapper) mapper.invoke(null);
    CATALOG.initialize("reference", Map.of(
        "warehouse", args[1], "uri", "jdbc:sqlite:" + args[1] + "/catalog.db", "clients", "1", "jdbc.strict-mode", "true"));
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/v1/", ReferenceCatalog::serve);
    server.start();
  }

  /** Metadata files lie on disk, so that one that Varve wrote can be registered. */
  static class LocalFiles implements FileIO {
    static File fileAt(String location) {
      return new File(location.replaceFirst("^file:", ""));
    }

    public InputFile newInputFile(String location) {
      return Files.localInput(fileAt(location));
    }

    public OutputFile newOutputFile(String location) {
      return Files.localOutput(fileAt(location));
    }

    public void deleteFile(String location) {
      fileAt(location).delete();
    }

    public Map<String, String> properties() {
      return Map.of();
    }
  }

  static void serve(HttpExchange exchange) throws IOException {
    int status = 200;
    Object reply;
    try {
      reply = answer(exchange);
    } catch (IOException | RuntimeException error) {
      status = statusOf(error);
      var type = error.getClass().getSimpleName();
      reply = Map.of("error", Map.of("message", error.toString(), "type", type, "code", status));
    }
    byte[] body = json.writeValueAsBytes(reply);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  static Object answer(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getRawPath().substring("/v1/".length()).split("/");
    Arrays.setAll(path, at -> RESTUtil.decodeString(path[at]));
    var body = exchange.getRequestBody();
    var namespace = path.length > 1 ? Namespace.of(path[1].split("\u001f")) : null;
    var table = path.length > 3 ? TableIdentifier.of(namespace, path[3]) : null;
    return switch (exchange.getRequestMethod() + " " + path[0] + " " + path.length) {
      case "GET config 1" -> ConfigResponse.builder().build();
      case "POST namespaces 1" ->
          CatalogHandlers.createNamespace(CATALOG, json.readValue(body, CreateNamespaceRequest.class));
      case "POST namespaces 3" -> {
        if (path[2].equals("register")) {
          yield CatalogHandlers.registerTable(CATALOG, namespace, json.readValue(body, RegisterTableRequest.class));
        }
        var request = json.readValue(body, CreateTableRequest.class);
        yield request.stageCreate()
            ? CatalogHandlers.stageTableCreate(CATALOG, namespace, request)
            : CatalogHandlers.createTable(CATALOG, namespace, request);
      }
      case "GET namespaces 1" -> CatalogHandlers.listNamespaces(CATALOG, Namespace.empty());
      case "GET namespaces 3" -> CatalogHandlers.listTables(CATALOG, namespace);
      case "DELETE namespaces 2" -> done(() -> CatalogHandlers.dropNamespace(CATALOG, namespace));
      case "DELETE namespaces 4" -> done(() -> CatalogHandlers.dropTable(CATALOG, table));
      case "POST tables 2" -> {
        var request = json.readValue(body, RenameTableRequest.class);
        yield done(() -> CatalogHandlers.renameTable(CATALOG, request));
      }
      case "GET namespaces 4" -> CatalogHandlers.loadTable(CATALOG, table, SnapshotMode.ALL);
      case "POST namespaces 4" ->
          CatalogHandlers.updateTable(CATALOG, table, json.readValue(body, UpdateTableRequest.class));
      default -> throw new IllegalArgumentException("No such route");
    };
  }

  static Object done(Runnable action) {
    action.run();
    return Map.of();
  }

  static int statusOf(Exception error) {
    if (error instanceof CommitFailedException || error instanceof AlreadyExistsException) return 409;
    if (error instanceof NoSuchTableException || error instanceof NoSuchNamespaceException) return 404;
    return 400;
  }
}
