package hearthbus.eventhubs;

import static hearthbus.Waiting.DEADLINE;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.core.amqp.exception.AmqpErrorCondition;
import com.azure.core.amqp.exception.AmqpException;
import com.azure.core.util.IterableStream;
import com.azure.messaging.eventhubs.EventData;
import com.azure.messaging.eventhubs.EventHubConsumerAsyncClient;
import com.azure.messaging.eventhubs.EventHubConsumerClient;
import com.azure.messaging.eventhubs.EventHubProperties;
import com.azure.messaging.eventhubs.PartitionProperties;
import com.azure.messaging.eventhubs.models.EventPosition;
import com.azure.messaging.eventhubs.models.PartitionEvent;
import com.azure.messaging.eventhubs.models.ReceiveOptions;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Start positions, properties and owner levels. */
class ConsumersTest extends HubScenario {
    @BeforeEach
    void sendThreeEvents() {
        sendTo("0", "a", "b", "c");
    }

    @Test
    void theBlockingConsumerReadsFromTheStart() {
        EventHubConsumerClient consumer = closeLater(client(HUB).buildConsumerClient());

        IterableStream<PartitionEvent> events =
            consumer.receiveFromPartition("0", 3, EventPosition.earliest(), DEADLINE);
        assertEquals(List.of("a", "b", "c"), events.stream().map(HubScenario::body).toList());
    }

    @Test
    void aSequenceNumberIsIncludedOnlyOnRequest() throws Exception {
        assertEquals(List.of("c"), read("0", EventPosition.fromSequenceNumber(1)).bodies(1));
        assertEquals(List.of("b", "c"), read("0", EventPosition.fromSequenceNumber(1, true)).bodies(2));
    }

    @Test
    void anOffsetStartsAfterItsEvent() throws Exception {
        String offset = readHub(3).get(0).getData().getOffsetString();

        assertEquals(List.of("b", "c"), read("0", EventPosition.fromOffsetString(offset)).bodies(2));
    }

    @Test
    void aTimeStartsAfterTheEventsOfThatTime() throws Exception {
        Instant last = producer.getPartitionProperties("0").getLastEnqueuedTime();
        waitUntil("a later millisecond has begun", () -> Instant.now().isAfter(last.plusMillis(50)));
        sendTo("0", "d");

        assertEquals(List.of("d"), read("0", EventPosition.fromEnqueuedTime(last)).bodies(1));
    }

    @Test
    void theLatestPositionSkipsWhatIsStored() throws Exception {
        Reading reading = read("0", EventPosition.latest());
        // The client does not say when its link is open, so events are sent until one arrives.
        waitUntil("an event arrives", () -> {
            sendTo("0", "new");
            return !reading.isEmpty();
        });

        assertEquals("new", reading.bodies(1).get(0));
    }

    @Test
    void aHubListsItsPartitions() {
        EventHubProperties hub = producer.getEventHubProperties();

        assertEquals(HUB, hub.getName());
        assertEquals(List.of("0", "1"), hub.getPartitionIds().stream().toList());
    }

    @Test
    void aPartitionDescribesItsLastEvent() throws Exception {
        EventData last = readHub(3).get(2).getData();

        PartitionProperties partition = producer.getPartitionProperties("0");
        assertFalse(partition.isEmpty());
        assertEquals(0, partition.getBeginningSequenceNumber());
        assertEquals(2, partition.getLastEnqueuedSequenceNumber());
        assertEquals(last.getOffsetString(), partition.getLastEnqueuedOffset());
        assertEquals(last.getEnqueuedTime(), partition.getLastEnqueuedTime());
    }

    @Test
    void anEmptyPartitionSaysSo() {
        PartitionProperties partition = producer.getPartitionProperties("1");

        assertTrue(partition.isEmpty());
        assertEquals(-1, partition.getLastEnqueuedSequenceNumber());
    }

    @Test
    void aReaderCanTrackThePartitionsEnd() throws Exception {
        ReceiveOptions tracking = new ReceiveOptions().setTrackLastEnqueuedEventProperties(true);

        PartitionEvent first = read("0", EventPosition.earliest(), tracking).events(1).get(0);
        assertEquals(2, first.getLastEnqueuedEventProperties().getSequenceNumber());
    }

    @Test
    void aHigherOwnerLevelPutsOutALowerOne() throws Exception {
        Reading lower = readAsOwner(1);
        lower.events(3);

        assertEquals(List.of("a", "b", "c"), readAsOwner(2).bodies(3));
        assertEquals(AmqpErrorCondition.LINK_STOLEN, lower.refusal().getErrorCondition());
    }

    @Test
    void aLowerOwnerLevelIsRefused() throws Exception {
        readAsOwner(2).events(3);

        assertEquals(AmqpErrorCondition.LINK_STOLEN, readAsOwner(1).refusal().getErrorCondition());
    }

    @Test
    void anOwnerKeepsOutAReaderWithoutALevel() throws Exception {
        readAsOwner(0).events(3);

        AmqpException refusal = read("0", EventPosition.earliest()).refusal();
        assertEquals(AmqpErrorCondition.LINK_STOLEN, refusal.getErrorCondition());
    }

    @Test
    void aSixthReaderIsRefused() throws Exception {
        for (int reader = 0; reader < 5; reader++) {
            read("0", EventPosition.earliest()).events(3);
        }

        AmqpException refusal = read("0", EventPosition.earliest()).refusal();
        assertEquals(AmqpErrorCondition.RESOURCE_LIMIT_EXCEEDED, refusal.getErrorCondition());
    }

    @Test
    void readingAMissingHubFails() throws Exception {
        EventHubConsumerAsyncClient consumer = closeLater(client("missing").buildAsyncConsumerClient());
        Reading reading = closeLater(new Reading(consumer.receiveFromPartition("0", EventPosition.earliest())));

        assertEquals(AmqpErrorCondition.NOT_FOUND, reading.refusal().getErrorCondition());
    }

    private Reading readAsOwner(long level) {
        return read("0", EventPosition.earliest(), new ReceiveOptions().setOwnerLevel(level));
    }
}
