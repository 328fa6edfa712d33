package hearthbus;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.azure.core.amqp.AmqpRetryMode;
import com.azure.core.amqp.AmqpRetryOptions;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Every test gets servers and clients of its own, which end with it. */
public abstract class Scenario {
    /** The secret of the one key of {@link #serveWithKey}. */
    protected static final String SECRET = "a-secret-for-tests";

    /** A test that calls {@link #trust} holds the resource lock of this name. */
    public static final String DEFAULT_TRUST = "the default SSLContext";

    @TempDir
    private Path directory;

    private final Deque<Executable> cleanups = new ArrayDeque<>();

    /** The newest goes first, so a client closes while its server still runs. */
    @AfterEach
    void cleanUp() {
        assertAll(cleanups);
    }

    protected final void afterTheTest(Executable cleanup) {
        cleanups.push(cleanup);
    }

    protected final <T extends AutoCloseable> T closeLater(T client) {
        afterTheTest(client::close);
        return client;
    }

    protected final Server serve(String... arguments) throws Exception {
        Server server = new Server(directory, List.of(arguments));
        afterTheTest(server::stop);
        server.waitUntilReady();
        return server;
    }

    protected final Server serveWithKey(String... more) throws Exception {
        Path keys = directory.resolve("keys");
        Files.writeString(keys, "SharedAccessKeyName=root;SharedAccessKey=" + SECRET + "\n");
        Stream<String> arguments = Stream.of("--keys", keys.toString(), "--kafka-port", "0");
        return serve(Stream.concat(arguments, Stream.of(more)).toArray(String[]::new));
    }

    /** Azure's AMQP clients take no certificate of their own, so the whole JVM must trust it. */
    protected final void trust(Server server) throws Exception {
        KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
        authorities.load(null, null);
        try (InputStream pem = Files.newInputStream(server.caCertificate())) {
            CertificateFactory reader = CertificateFactory.getInstance("X.509");
            authorities.setCertificateEntry("hearthbus", reader.generateCertificate(pem));
        }
        TrustManagerFactory managers = TrustManagerFactory.getInstance("PKIX");
        managers.init(authorities);
        SSLContext trusting = SSLContext.getInstance("TLS");
        trusting.init(null, managers.getTrustManagers(), null);

        SSLContext original = SSLContext.getDefault();
        afterTheTest(() -> SSLContext.setDefault(original));
        SSLContext.setDefault(trusting);
    }

    /** The default delays between tries would make up most of the run's time. */
    protected static AmqpRetryOptions quickRetries() {
        return new AmqpRetryOptions()
            .setMode(AmqpRetryMode.FIXED)
            .setDelay(Duration.ofMillis(100))
            .setTryTimeout(Waiting.DEADLINE);
    }

    /** The clients wrap their errors in others, so this looks through the causes of the failure. */
    protected static <T extends Throwable> T assertFailsWith(Class<T> type, Executable call) {
        Throwable failure = assertThrows(Exception.class, call);
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (type.isInstance(cause)) {
                return type.cast(cause);
            }
        }
        throw new AssertionError("expected a failure with " + type.getName(), failure);
    }

    /** Gives {@code prefix-000}, {@code prefix-001} and so on, which are in sorted order. */
    protected static List<String> numbered(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(n -> "%s-%03d".formatted(prefix, n)).toList();
    }

    protected static <T extends Comparable<T>> List<T> sorted(Collection<T> items) {
        return items.stream().sorted().toList();
    }
}
