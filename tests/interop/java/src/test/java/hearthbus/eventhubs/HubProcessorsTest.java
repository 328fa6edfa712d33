package hearthbus.eventhubs;

import static hearthbus.Waiting.DEADLINE;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.azure.core.util.Configuration;
import com.azure.messaging.eventhubs.EventProcessorClient;
import com.azure.messaging.eventhubs.EventProcessorClientBuilder;
import com.azure.messaging.eventhubs.models.EventPosition;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** {@code EventProcessorClient}, with a checkpoint after every event. */
class HubProcessorsTest extends HubScenario {
    private static final String GROUP = "billing";

    private final MemoryCheckpointStore store = new MemoryCheckpointStore();

    @BeforeEach
    void createTheGroup() throws Exception {
        server.createConsumerGroup(HUB, GROUP);
    }

    @Test
    void aNewProcessorGoesOnFromTheCheckpoints() throws Exception {
        sendTo("0", "a");
        sendTo("1", "b");
        Instance first = new Instance();
        assertEquals(List.of("a", "b"), first.bodies(2));
        first.stop();

        sendTo("0", "c");
        sendTo("1", "d");
        assertEquals(List.of("c", "d"), new Instance().bodies(2));
    }

    @Test
    void aSecondProcessorTakesOneOfTwoPartitions() throws Exception {
        Instance first = new Instance();
        waitUntil("the first has both partitions", () -> first.partitions.size() == 2);
        Instance second = new Instance();
        waitUntil("each has one partition", () -> first.partitions.size() == 1 && second.partitions.size() == 1);

        sendTo("0", "a");
        sendTo("1", "b");
        Set<String> read = new HashSet<>(first.bodies(1));
        read.addAll(second.bodies(1));
        assertEquals(Set.of("a", "b"), read);
    }

    /** Like the old Event Processor Host, Java's processor lists the partitions only once. */
    @Test
    void aProcessorMissesNewPartitionsUntilItIsRestarted() throws Exception {
        sendTo("0", "before");
        Instance running = new Instance();
        running.bodies(1);
        waitUntil("it has both partitions", () -> running.partitions.size() == 2);

        server.growHub(HUB, 3);
        sendTo("2", "new partition");
        sendTo("0", "old partition");
        int rounds = store.balancingRounds();
        waitUntil("it has balanced three more times", () -> store.balancingRounds() > rounds + 3);
        assertEquals(List.of("before", "old partition"), running.bodies(2));
        assertEquals(Set.of("0", "1"), store.claimedPartitions());

        running.stop();
        assertEquals(List.of("new partition"), new Instance().bodies(1));
    }

    /** A running processor, and what it has seen. */
    private final class Instance {
        private final List<String> read = new CopyOnWriteArrayList<>();
        private final Set<String> partitions = ConcurrentHashMap.newKeySet();
        private final EventProcessorClient processor;

        Instance() {
            processor = new EventProcessorClientBuilder()
                .connectionString(server.connectionString(), HUB)
                .configuration(Configuration.NONE)
                .retryOptions(quickRetries())
                .consumerGroup(GROUP)
                .checkpointStore(store)
                .loadBalancingUpdateInterval(Duration.ofMillis(500))
                // After a link fails, as by growth, its partition is read again only this much later.
                .partitionOwnershipExpirationInterval(Duration.ofSeconds(15))
                .initialPartitionEventPosition(partition -> EventPosition.earliest())
                .processPartitionInitialization(start -> partitions.add(start.getPartitionContext().getPartitionId()))
                .processPartitionClose(end -> partitions.remove(end.getPartitionContext().getPartitionId()))
                .processEvent(context -> {
                    context.updateCheckpoint();
                    read.add(context.getEventData().getBodyAsString());
                })
                // Growth and the loss of a partition count as errors, and are expected here.
                .processError(context -> {})
                .buildEventProcessorClient();
            afterTheTest(this::stop);
            processor.start();
        }

        List<String> bodies(int count) throws Exception {
            waitUntil("the processor has read " + count + " events", () -> read.size() >= count);
            return sorted(read);
        }

        void stop() {
            processor.stop(DEADLINE);
        }
    }
}
