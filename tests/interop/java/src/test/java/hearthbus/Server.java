package hearthbus;

import static hearthbus.Waiting.DEADLINE;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.json.JsonProviders;
import com.azure.json.JsonReader;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** {@code hearthbus serve} as a child process, on loopback. */
public final class Server {
    private static final String PROGRAM = System.getenv("HEARTHBUS_BIN");
    private static final HttpClient HTTP = HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .proxy(HttpClient.Builder.NO_PROXY)
        .build();

    private final Path stdout;
    private final Path stderr;
    private final Process process;
    private Map<String, Object> ready;
    private boolean isKilled;

    Server(Path directory, List<String> arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(PROGRAM, "serve", "--json"));
        command.addAll(arguments);
        if (!arguments.contains("--port")) {
            command.addAll(List.of("--port", "0"));
        }
        stdout = Files.createTempFile(directory, "server", ".out");
        stderr = Files.createTempFile(directory, "server", ".err");
        process = new ProcessBuilder(command)
            .redirectOutput(stdout.toFile())
            .redirectError(stderr.toFile())
            .start();
        // A run that is interrupted must leave no server behind.
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
    }

    void waitUntilReady() throws Exception {
        waitUntil("the server is ready", () -> {
            assertTrue(process.isAlive(), "the server did not start: " + Files.readString(stderr));
            return Files.readString(stdout).endsWith("\n");
        });
        try (JsonReader json = JsonProviders.createReader(Files.readString(stdout))) {
            ready = json.readMap(JsonReader::readUntyped);
        }
    }

    /** Ends the server as a crash would. */
    public void kill() throws Exception {
        isKilled = true;
        process.destroyForcibly().waitFor();
    }

    /** Fails the test unless the server stops cleanly. */
    void stop() throws Exception {
        if (isKilled) {
            return;
        }
        process.destroy();
        boolean hasStopped = process.waitFor(DEADLINE.toSeconds(), TimeUnit.SECONDS);
        process.destroyForcibly();
        String log = Files.readString(stderr);
        assertTrue(hasStopped, "the server did not stop: " + log);
        assertEquals(0, process.exitValue(), log);
        assertFalse(log.contains("panicked"), log);
    }

    public String connectionString() {
        return (String) ready.get("connection_string");
    }

    /** A server with keys prints a placeholder where the secret belongs. */
    public String connectionString(String secret) {
        return connectionString().replace("<secret>", secret);
    }

    public String host() {
        String endpoint = connectionString().split("[=;]")[1];
        return URI.create(endpoint).getHost();
    }

    public int port() {
        return (Integer) ready.get("port");
    }

    public String kafkaBootstrap() {
        return (String) ready.get("kafka_bootstrap");
    }

    public Path caCertificate() {
        return Path.of((String) ready.get("ca_certificate"));
    }

    /** No Java client can create a hub, so this speaks the admin API itself. */
    public void createHub(String name, int partitions) throws Exception {
        String count = "<PartitionCount>" + partitions + "</PartitionCount>";
        create(name, "<EventHubDescription>" + count + "</EventHubDescription>");
    }

    public void createConsumerGroup(String hub, String name) throws Exception {
        create(hub + "/ConsumerGroups/" + name, "<ConsumerGroupDescription/>");
    }

    public void deleteHub(String name) throws Exception {
        expect(200, request(name).DELETE());
    }

    public void growHub(String name, int partitions) throws Exception {
        String count = String.valueOf(partitions);
        Outcome outcome = Outcome.of(List.of(
            PROGRAM, "set-partitions", name, count, "--connection-string", connectionString()));
        assertEquals(0, outcome.status(), outcome.output());
    }

    private void create(String path, String description) throws Exception {
        String entry = "<entry><content>" + description + "</content></entry>";
        expect(201, request(path).PUT(BodyPublishers.ofString(entry)));
    }

    private HttpRequest.Builder request(String path) {
        URI address = URI.create("http://" + host() + ":" + port() + "/" + path);
        return HttpRequest.newBuilder(address).header("Authorization", "any").timeout(DEADLINE);
    }

    private static void expect(int status, HttpRequest.Builder request) throws Exception {
        HttpResponse<String> response = HTTP.send(request.build(), BodyHandlers.ofString());
        assertEquals(status, response.statusCode(), response.body());
    }
}
