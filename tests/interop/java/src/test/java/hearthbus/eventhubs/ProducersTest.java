package hearthbus.eventhubs;

import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.core.amqp.exception.AmqpErrorCondition;
import com.azure.core.amqp.exception.AmqpException;
import com.azure.core.util.Configuration;
import com.azure.messaging.eventhubs.EventData;
import com.azure.messaging.eventhubs.EventDataBatch;
import com.azure.messaging.eventhubs.EventHubBufferedProducerClient;
import com.azure.messaging.eventhubs.EventHubBufferedProducerClientBuilder;
import com.azure.messaging.eventhubs.EventHubProducerClient;
import com.azure.messaging.eventhubs.models.CreateBatchOptions;
import com.azure.messaging.eventhubs.models.EventPosition;
import com.azure.messaging.eventhubs.models.PartitionEvent;
import com.azure.messaging.eventhubs.models.SendOptions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** The producer and the buffered producer. */
class ProducersTest extends HubScenario {
    @Test
    void anEventKeepsItsFields() throws Exception {
        Map<String, Object> properties = Map.of("page", "/lamps", "visits", 3, "time", 4L, "new", true);
        EventData sent = new EventData("click")
            .setMessageId("click-1")
            .setCorrelationId("visit-7")
            .setContentType("text/plain");
        sent.getProperties().putAll(properties);
        producer.send(List.of(sent), new SendOptions().setPartitionKey("ann"));

        EventData event = readHub(1).get(0).getData();
        assertEquals("click", event.getBodyAsString());
        assertEquals("click-1", event.getMessageId());
        assertEquals("visit-7", event.getCorrelationId());
        assertEquals("text/plain", event.getContentType());
        assertEquals(properties, event.getProperties());
        assertEquals("ann", event.getPartitionKey());
        assertEquals(0, event.getSequenceNumber());
    }

    @Test
    void aFullBatchWithAKeyArrivesInOnePartitionInOrder() throws Exception {
        EventDataBatch batch = producer.createBatch(new CreateBatchOptions().setPartitionKey("ann"));
        List<String> sent = new ArrayList<>();
        for (String body : numbered("x".repeat(10_000), 200)) {
            if (batch.tryAdd(new EventData(body))) {
                sent.add(body);
            }
        }
        assertTrue(sent.size() < 200, "the batch must be full");
        producer.send(batch);

        List<PartitionEvent> events = readHub(sent.size());
        assertEquals(sent, events.stream().map(HubScenario::body).toList());
        assertEquals(1, events.stream().map(HubScenario::partition).distinct().count());
    }

    @Test
    void anEventNearTheSizeLimitArrives() throws Exception {
        // The client keeps 16 KiB of a batch for itself, so it can send no event much larger.
        EventDataBatch batch = producer.createBatch();
        byte[] body = new byte[batch.getMaxSizeInBytes() - 17 * 1024];
        new Random(1).nextBytes(body);
        assertTrue(batch.tryAdd(new EventData(body)));
        producer.send(batch);

        assertArrayEquals(body, readHub(1).get(0).getData().getBody());
    }

    @Test
    void eventsWithoutAKeyReachEveryPartition() throws Exception {
        for (String body : numbered("click", 10)) {
            producer.send(List.of(new EventData(body)));
        }

        assertEquals(2, readHub(10).stream().map(HubScenario::partition).distinct().count());
    }

    @Test
    void aHubDeliversADuplicateIdTwice() throws Exception {
        for (String key : List.of("eu", "us")) {
            EventData event = new EventData(key).setMessageId("click-17");
            producer.send(List.of(event), new SendOptions().setPartitionKey(key));
        }

        List<String> ids = readHub(2).stream().map(event -> event.getData().getMessageId()).toList();
        assertEquals(List.of("click-17", "click-17"), ids);
    }

    /** This client hashes each key itself, and mixes the keys in one batch for each partition. */
    @Test
    void aBufferedProducerSendsEventsWithAndWithoutKeys() throws Exception {
        Map<String, String> reported = new ConcurrentHashMap<>();
        List<Throwable> failures = new CopyOnWriteArrayList<>();
        EventHubBufferedProducerClient buffered = closeLater(new EventHubBufferedProducerClientBuilder()
            .connectionString(server.connectionString(), HUB)
            .configuration(Configuration.NONE)
            .retryOptions(quickRetries())
            .maxWaitTime(Duration.ofSeconds(1))
            .onSendBatchSucceeded(batch -> batch.getEvents()
                .forEach(event -> reported.put(event.getBodyAsString(), batch.getPartitionId())))
            .onSendBatchFailed(batch -> failures.add(batch.getThrowable()))
            .buildClient());
        for (String key : numbered("user", 10)) {
            buffered.enqueueEvent(new EventData(key), new SendOptions().setPartitionKey(key));
        }
        buffered.enqueueEvent(new EventData("no key"));
        waitUntil("every event is reported", () -> reported.size() == 11 || !failures.isEmpty());
        assertEquals(List.of(), failures);

        for (PartitionEvent event : readHub(11)) {
            String key = body(event).equals("no key") ? null : body(event);
            assertEquals(key, event.getData().getPartitionKey());
            assertEquals(reported.remove(body(event)), partition(event));
        }
    }

    /** A received event still has its key, and a batch is routed by the key of its first event. */
    @Test
    void eventsThatAreSentOnKeepTheirOwnKeys() throws Exception {
        for (String key : List.of("ann", "bob")) {
            producer.send(List.of(new EventData(key)), new SendOptions().setPartitionKey(key));
        }
        producer.send(readHub(2).stream().map(PartitionEvent::getData).toList());

        List<String> keys = readHub(4).stream().map(event -> event.getData().getPartitionKey()).toList();
        assertEquals(List.of("ann", "ann", "bob", "bob"), sorted(keys));
    }

    @Test
    void aProducerSurvivesItsHubBeingCreatedAgain() throws Exception {
        sendTo("0", "before");
        server.deleteHub(HUB);
        server.createHub(HUB, 2);
        sendTo("0", "after");

        assertEquals(List.of("after"), read("0", EventPosition.earliest()).bodies(1));
    }

    @Test
    void sendingToAMissingHubFailsForGood() {
        EventHubProducerClient lost = closeLater(client("missing").buildProducerClient());

        AmqpException refusal = assertFailsWith(AmqpException.class, () -> lost.send(List.of(new EventData("a"))));
        assertEquals(AmqpErrorCondition.NOT_FOUND, refusal.getErrorCondition());
        assertFalse(refusal.isTransient());
    }

    @Test
    void aMissingHubHasNoProperties() {
        EventHubProducerClient lost = closeLater(client("missing").buildProducerClient());

        AmqpException refusal = assertFailsWith(AmqpException.class, lost::getEventHubProperties);
        assertEquals(AmqpErrorCondition.NOT_FOUND, refusal.getErrorCondition());
        assertFalse(refusal.isTransient());
    }
}
