package hearthbus.processorhost;

import static hearthbus.Waiting.waitUntil;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.microsoft.azure.eventhubs.EventData;
import com.microsoft.azure.eventhubs.EventHubClient;
import com.microsoft.azure.eventhubs.EventPosition;
import com.microsoft.azure.eventhubs.PartitionReceiver;
import com.microsoft.azure.eventhubs.PartitionSender;
import com.microsoft.azure.eventprocessorhost.BaseLease;
import com.microsoft.azure.eventprocessorhost.CloseReason;
import com.microsoft.azure.eventprocessorhost.EventProcessorHost;
import com.microsoft.azure.eventprocessorhost.EventProcessorOptions;
import com.microsoft.azure.eventprocessorhost.IEventProcessor;
import com.microsoft.azure.eventprocessorhost.InMemoryCheckpointManager;
import com.microsoft.azure.eventprocessorhost.InMemoryLeaseManager;
import com.microsoft.azure.eventprocessorhost.PartitionContext;
import com.microsoft.azure.eventprocessorhost.PartitionManagerOptions;
import hearthbus.Scenario;
import hearthbus.Server;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** The old Event Processor Host, and the old client that it is built on. */
@ResourceLock(Scenario.DEFAULT_TRUST)
class ProcessorHostTest extends Scenario {
    private static final String HUB = "clicks";
    private static final String GROUP = EventHubClient.DEFAULT_CONSUMER_GROUP_NAME;

    private final AtomicInteger leaseScans = new AtomicInteger();
    private Server server;
    private String connectionString;
    private EventHubClient client;

    /** This client speaks only TLS on port 5671. An address of its own keeps that port free. */
    @BeforeEach
    void start() throws Exception {
        Random random = new Random();
        String address = "127.%d.%d.%d".formatted(
            random.nextInt(1, 255), random.nextInt(1, 255), random.nextInt(1, 255));
        server = serve("--tier", "premium", "--ip", address, "--host", address, "--port", "5671");
        server.createHub(HUB, 2);
        trust(server);

        // Its parser does not know the emulator's flag, and would take it for part of the secret.
        connectionString = server.connectionString().replace(";UseDevelopmentEmulator=true", "")
            + ";EntityPath=" + HUB;
        ScheduledExecutorService threads = Executors.newScheduledThreadPool(4);
        afterTheTest(threads::shutdownNow);
        client = EventHubClient.createFromConnectionStringSync(connectionString, threads);
        afterTheTest(client::closeSync);
    }

    @Test
    void aHostMissesNewPartitionsUntilItIsRestarted() throws Exception {
        sendTo("0", "before");
        Host running = new Host();
        assertEquals(List.of("before"), running.bodies(1));
        waitUntil("it has both partitions", () -> running.opened.size() == 2);

        server.growHub(HUB, 3);
        sendTo("2", "new partition");
        sendTo("0", "old partition");
        int scans = leaseScans.get();
        waitUntil("it has scanned three more times", () -> leaseScans.get() > scans + 3);
        assertEquals(List.of("before", "old partition"), running.bodies(2));
        assertEquals(Set.of("0", "1"), running.opened);

        running.stop();
        assertEquals(List.of("new partition"), new Host().bodies(1));
    }

    @Test
    void addingPartitionsMovesTheOldClientsKeys() throws Exception {
        List<String> keys = numbered("user", 20);
        sendUnderEach(keys);
        server.growHub(HUB, 3);
        sendUnderEach(keys);

        PartitionReceiver added = client.createReceiverSync(GROUP, "2", EventPosition.fromStartOfStream());
        EventData moved = added.receiveSync(1).iterator().next();
        assertTrue(keys.contains(moved.getSystemProperties().getPartitionKey()));
    }

    private void sendUnderEach(List<String> keys) throws Exception {
        for (String key : keys) {
            client.sendSync(EventData.create(key.getBytes(UTF_8)), key);
        }
    }

    private void sendTo(String partition, String body) throws Exception {
        PartitionSender sender = client.createPartitionSenderSync(partition);
        sender.sendSync(EventData.create(body.getBytes(UTF_8)));
        sender.closeSync();
    }

    /**
     * A running host, and what it has seen. The in-memory managers keep one store for the whole JVM,
     * so each host finds the leases and checkpoints of the one before.
     */
    private final class Host implements IEventProcessor {
        private final List<String> read = new CopyOnWriteArrayList<>();
        private final Set<String> opened = ConcurrentHashMap.newKeySet();
        private final EventProcessorHost host;

        Host() throws Exception {
            InMemoryCheckpointManager checkpoints = new InMemoryCheckpointManager();
            InMemoryLeaseManager leases = new InMemoryLeaseManager() {
                @Override
                public CompletableFuture<List<BaseLease>> getAllLeases() {
                    leaseScans.incrementAndGet();
                    return super.getAllLeases();
                }
            };
            host = EventProcessorHost.EventProcessorHostBuilder
                .newBuilder(EventProcessorHost.createHostName("host"), GROUP)
                .useUserCheckpointAndLeaseManagers(checkpoints, leases)
                .useEventHubConnectionString(connectionString)
                .build();
            initialize(checkpoints);
            initialize(leases);

            PartitionManagerOptions options = host.getPartitionManagerOptions();
            options.setStartupScanDelayInSeconds(1);
            options.setFastScanIntervalInSeconds(1);
            options.setSlowScanIntervalInSeconds(1);
            // A host that stops first waits for each receive to time out.
            EventProcessorOptions receiving = new EventProcessorOptions();
            receiving.setReceiveTimeOut(Duration.ofSeconds(1));
            afterTheTest(this::stop);
            host.registerEventProcessorFactory(context -> this, receiving).get();
        }

        /** An in-memory manager needs its host's context, which the library does not make public. */
        private void initialize(Object manager) throws Exception {
            Method getContext = EventProcessorHost.class.getDeclaredMethod("getHostContext");
            getContext.setAccessible(true);
            Method initialize = manager.getClass().getMethod("initialize", getContext.getReturnType());
            initialize.invoke(manager, getContext.invoke(host));
        }

        List<String> bodies(int count) throws Exception {
            waitUntil("the host has read " + count + " events", () -> read.size() >= count);
            return sorted(read);
        }

        void stop() throws Exception {
            host.unregisterEventProcessor().get();
        }

        @Override
        public void onOpen(PartitionContext context) {
            opened.add(context.getPartitionId());
        }

        @Override
        public void onEvents(PartitionContext context, Iterable<EventData> events) throws Exception {
            for (EventData event : events) {
                context.checkpoint(event).get();
                read.add(new String(event.getBytes(), UTF_8));
            }
        }

        @Override
        public void onClose(PartitionContext context, CloseReason reason) {}

        /** Growth ends each link once, and the host opens it again by itself. */
        @Override
        public void onError(PartitionContext context, Throwable error) {}
    }
}
