package hearthbus.servicebus;

import static com.azure.messaging.servicebus.ServiceBusFailureReason.MESSAGE_SIZE_EXCEEDED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.core.amqp.models.AmqpAnnotatedMessage;
import com.azure.core.amqp.models.AmqpMessageBody;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusMessageBatch;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.models.ServiceBusMessageState;
import com.azure.messaging.servicebus.models.ServiceBusReceiveMode;
import java.net.URI;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What is sent is what arrives. */
class SendingTest extends BusScenario {
    private static final int SIZE_LIMIT = 256 * 1024;

    @Test
    void aMessageKeepsItsFields() throws Exception {
        sender("orders").sendMessage(new ServiceBusMessage("2 lamps")
            .setMessageId("order-17")
            .setCorrelationId("basket-4")
            .setSubject("new")
            .setContentType("text/plain")
            .setTo("warehouse")
            .setReplyTo("receipts")
            .setReplyToSessionId("ann")
            .setTimeToLive(Duration.ofHours(1)));

        ServiceBusReceivedMessage message = receiveOne(receiver("orders"));
        assertEquals("2 lamps", body(message));
        assertEquals("order-17", message.getMessageId());
        assertEquals("basket-4", message.getCorrelationId());
        assertEquals("new", message.getSubject());
        assertEquals("text/plain", message.getContentType());
        assertEquals("warehouse", message.getTo());
        assertEquals("receipts", message.getReplyTo());
        assertEquals("ann", message.getReplyToSessionId());
        assertEquals(Duration.ofHours(1), message.getTimeToLive());
        assertEquals(message.getEnqueuedTime().plusHours(1), message.getExpiresAt());
        assertEquals(1, message.getSequenceNumber());
    }

    @Test
    void propertiesKeepTheirTypes() throws Exception {
        Map<String, Object> properties = Map.ofEntries(
            Map.entry("text", "lämp"),
            Map.entry("boolean", true),
            Map.entry("byte", (byte) -1),
            Map.entry("short", (short) 2),
            Map.entry("int", 3),
            Map.entry("long", 4L),
            Map.entry("float", 5.5f),
            Map.entry("double", 6.5),
            Map.entry("char", 'x'),
            Map.entry("uuid", UUID.randomUUID()),
            Map.entry("date", new Date(1_700_000_000_123L)),
            Map.entry("uri", URI.create("urn:lamp")),
            Map.entry("duration", Duration.ofSeconds(90)),
            Map.entry("time", OffsetDateTime.parse("2024-05-06T07:08:09Z")));
        ServiceBusMessage message = new ServiceBusMessage("typed");
        message.getApplicationProperties().putAll(properties);
        sender("orders").sendMessage(message);

        assertEquals(properties, receiveOne(receiver("orders")).getApplicationProperties());
    }

    @Test
    void aMessageWithoutATimeToLiveDoesNotLookExpired() throws Exception {
        send("orders", "lasting");

        ServiceBusReceivedMessage message = receiveOne(receiver("orders"));
        assertTrue(message.getExpiresAt().isAfter(message.getEnqueuedTime().plusDays(1)));
    }

    @Test
    void aMessageHasTheNumberThatItWasEnqueuedWith() throws Exception {
        send("orders", "numbered");

        AmqpAnnotatedMessage message = receiveOne(receiver("orders")).getRawAmqpMessage();
        assertTrue(message.getMessageAnnotations().containsKey("x-opt-enqueue-sequence-number"));
    }

    /** The client writes a footer's keys as strings, and can read them only as symbols. */
    @Test
    void theOuterSectionsOfAMessageArrive() throws Exception {
        ServiceBusMessage message = new ServiceBusMessage("wrapped");
        AmqpAnnotatedMessage sent = message.getRawAmqpMessage();
        sent.getHeader().setPriority((short) 7);
        sent.getDeliveryAnnotations().put("hop", "first");
        sent.getFooter().put("checksum", "1234");
        sender("orders").sendMessage(message);

        AmqpAnnotatedMessage received = receiveOne(receiver("orders")).getRawAmqpMessage();
        assertEquals((short) 7, received.getHeader().getPriority());
        assertEquals("first", received.getDeliveryAnnotations().get("hop"));
        assertEquals(Map.of("checksum", "1234"), received.getFooter());
    }

    @Test
    void aValueBodyStaysAValue() throws Exception {
        sender("orders").sendMessage(new ServiceBusMessage(AmqpMessageBody.fromValue(17L)));

        AmqpMessageBody body = receiveOne(receiver("orders")).getRawAmqpMessage().getBody();
        assertEquals(17L, body.getValue());
    }

    @Test
    void aFullBatchArrivesInOrder() throws Exception {
        ServiceBusSenderClient sender = sender("orders");
        ServiceBusMessageBatch batch = sender.createMessageBatch();
        List<String> sent = new ArrayList<>();
        for (String body : numbered("x".repeat(2_000), 200)) {
            if (batch.tryAddMessage(new ServiceBusMessage(body))) {
                sent.add(body);
            }
        }
        assertTrue(sent.size() < 200, "the batch must be full");
        sender.sendMessages(batch);

        assertEquals(sent, bodies(receive(receiver("orders"), sent.size())));
    }

    @ParameterizedTest
    @EnumSource(ServiceBusReceiveMode.class)
    void aMessageNearTheSizeLimitArrives(ServiceBusReceiveMode mode) throws Exception {
        byte[] body = new byte[SIZE_LIMIT - 200];
        new Random(1).nextBytes(body);
        // `sendMessage` drops a message within 4 KiB of the limit in silence, so it is scheduled.
        sender("orders").scheduleMessage(new ServiceBusMessage(body), OffsetDateTime.now());

        ServiceBusReceiverClient receiver =
            closeLater(receiverBuilder().queueName("orders").receiveMode(mode).buildClient());
        assertArrayEquals(body, receiveOne(receiver).getBody().toBytes());
    }

    @Test
    void aMessageOverTheSizeLimitIsRefused() {
        ServiceBusMessage message = new ServiceBusMessage(new byte[SIZE_LIMIT + 1]);

        assertRefused(MESSAGE_SIZE_EXCEEDED, () -> sender("orders").sendMessage(message));
        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void aPeekMayBeLargerThanAnyMessage() {
        List<String> sent = numbered("x".repeat(10_000), 60);
        send("orders", sent.toArray(String[]::new));

        assertEquals(sent, stored("orders"));
    }

    @Test
    void aPeekStartsAtTheGivenNumber() {
        send("orders", "a", "b", "c");

        assertEquals(List.of("b", "c"), bodies(receiver("orders").peekMessages(5, 2).stream().toList()));
    }

    @Test
    void aScheduledMessageComesAtItsTime() throws Exception {
        ServiceBusSenderClient sender = sender("orders");
        OffsetDateTime due = OffsetDateTime.now().plusSeconds(2).truncatedTo(ChronoUnit.MILLIS);
        sender.scheduleMessage(new ServiceBusMessage("later"), due);

        ServiceBusReceivedMessage message = receiveOne(receiver("orders"));
        assertEquals(due.toInstant(), message.getScheduledEnqueueTime().toInstant());
        assertFalse(message.getEnqueuedTime().isBefore(due));
    }

    @Test
    void aScheduledMessageCanBePeekedUntilItIsCancelled() {
        ServiceBusSenderClient sender = sender("orders");
        List<ServiceBusMessage> messages = List.of(new ServiceBusMessage("a"), new ServiceBusMessage("b"));
        // The client sends nothing until the numbers are read, and sends again at each reading.
        List<Long> numbers = new ArrayList<>();
        sender.scheduleMessages(messages, OffsetDateTime.now().plusHours(1)).forEach(numbers::add);
        assertEquals(ServiceBusMessageState.SCHEDULED, receiver("orders").peekMessage().getState());

        sender.cancelScheduledMessage(numbers.get(0));
        assertEquals(List.of("b"), stored("orders"));
    }

    @Test
    void aReceivedMessageCanBeSentAgain() throws Exception {
        send("orders", "again");
        ServiceBusReceiverClient receiver = receiver("orders");
        ServiceBusReceivedMessage first = receiveOne(receiver);
        sender("orders").sendMessage(new ServiceBusMessage(first));

        ServiceBusReceivedMessage second = receiveOne(receiver);
        assertEquals(first.getMessageId(), second.getMessageId());
        assertEquals(2, second.getSequenceNumber());
        assertNotEquals(first.getLockToken(), second.getLockToken());
    }

    @Test
    @ResourceLock(DEFAULT_TRUST)
    void withoutTheEmulatorFlagTheClientUsesTlsOnTheSamePort() throws Exception {
        trust(server);
        String overTls = server.connectionString(SECRET).replace(";UseDevelopmentEmulator=true", "");
        assertFalse(overTls.contains("Emulator"));
        ServiceBusSenderClient sender =
            closeLater(client().connectionString(overTls).sender().queueName("orders").buildClient());
        sender.sendMessage(new ServiceBusMessage("in private"));

        assertEquals(List.of("in private"), stored("orders"));
    }
}
