package hearthbus.eventhubs;

import static hearthbus.Waiting.DEADLINE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.messaging.eventhubs.EventData;
import com.azure.messaging.eventhubs.EventHubProducerAsyncClient;
import com.azure.messaging.eventhubs.models.EventPosition;
import com.azure.messaging.eventhubs.models.PartitionEvent;
import com.azure.messaging.eventhubs.models.SendOptions;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A hub grows under open clients. */
class GrowthTest extends HubScenario {
    @Test
    void addingPartitionsMovesKeys() throws Exception {
        List<String> keys = numbered("user", 20);
        sendUnderEach(keys, "before");
        server.growHub(HUB, 4);
        sendUnderEach(keys, "after");

        Map<String, String> before = new HashMap<>();
        Map<String, String> after = new HashMap<>();
        for (PartitionEvent event : readHub(2 * keys.size())) {
            Map<String, String> places = body(event).equals("before") ? before : after;
            places.put(event.getData().getPartitionKey(), partition(event));
        }
        assertEquals(keys, sorted(before.keySet()));
        assertEquals(keys, sorted(after.keySet()));
        assertEquals(Set.of("0", "1"), Set.copyOf(before.values()));
        assertEquals(Set.of("0", "1", "2", "3"), Set.copyOf(after.values()));
    }

    /** Unlike the other SDKs' consumers, this one leaves it to the application to read again. */
    @Test
    void anOpenReaderGetsATransientError() throws Exception {
        sendTo("0", "before");
        Reading reading = read("0", EventPosition.earliest());
        reading.events(1);

        server.growHub(HUB, 4);
        assertTrue(reading.refusal().isTransient());
    }

    @Test
    void anOpenProducerGoesOnWithoutWaitingForItsTimeout() throws Exception {
        Duration longerThanTheTest = Duration.ofHours(1);
        EventHubProducerAsyncClient patient = closeLater(
            client(HUB).retryOptions(quickRetries().setTryTimeout(longerThanTheTest)).buildAsyncProducerClient());
        SendOptions toTheFirst = new SendOptions().setPartitionId("0");
        patient.send(List.of(new EventData("before")), toTheFirst).block(DEADLINE);

        server.growHub(HUB, 4);
        patient.send(List.of(new EventData("after")), toTheFirst).block(DEADLINE);
        assertEquals(List.of("before", "after"), read("0", EventPosition.earliest()).bodies(2));
    }

    @Test
    void anOpenProducerListsTheNewPartitions() throws Exception {
        assertEquals(2, producer.getPartitionIds().stream().count());
        server.growHub(HUB, 4);

        assertEquals(List.of("0", "1", "2", "3"), producer.getPartitionIds().stream().toList());
    }

    private void sendUnderEach(List<String> keys, String body) {
        for (String key : keys) {
            producer.send(List.of(new EventData(body)), new SendOptions().setPartitionKey(key));
        }
    }
}
