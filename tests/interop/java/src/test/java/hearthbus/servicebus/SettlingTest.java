package hearthbus.servicebus;

import static com.azure.messaging.servicebus.ServiceBusFailureReason.MESSAGE_LOCK_LOST;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.models.AbandonOptions;
import com.azure.messaging.servicebus.models.DeadLetterOptions;
import com.azure.messaging.servicebus.models.DeferOptions;
import com.azure.messaging.servicebus.models.ServiceBusMessageState;
import com.azure.messaging.servicebus.models.ServiceBusReceiveMode;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Locks, and every way to end one. */
class SettlingTest extends BusScenario {
    private ServiceBusReceiverClient receiver;

    @BeforeEach
    void sendOneOrder() {
        send("orders", "2 lamps");
        receiver = receiver("orders");
    }

    @Test
    void completingRemovesTheMessage() throws Exception {
        ServiceBusReceivedMessage message = receiveOne(receiver);
        assertEquals(List.of("2 lamps"), stored("orders"));

        receiver.complete(message);
        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void receiveAndDeleteNeedsNoSettlement() throws Exception {
        ServiceBusReceiverClient deleting = closeLater(receiverBuilder()
            .queueName("orders")
            .receiveMode(ServiceBusReceiveMode.RECEIVE_AND_DELETE)
            .buildClient());

        assertEquals("2 lamps", body(receiveOne(deleting)));
        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void abandoningCountsADeliveryAndSetsProperties() throws Exception {
        ServiceBusReceivedMessage first = receiveOne(receiver);
        receiver.abandon(first, new AbandonOptions().setPropertiesToModify(Map.of("tries", 1)));

        ServiceBusReceivedMessage second = receiveOne(receiver);
        assertEquals(first.getDeliveryCount() + 1, second.getDeliveryCount());
        assertEquals(Map.of("tries", 1), second.getApplicationProperties());
    }

    @Test
    void aDeadLetterHasItsReasonAndProperties() throws Exception {
        receiver.deadLetter(receiveOne(receiver), new DeadLetterOptions()
            .setDeadLetterReason("stock")
            .setDeadLetterErrorDescription("no lamps are left")
            .setPropertiesToModify(Map.of("shelf", 4)));

        ServiceBusReceivedMessage dead = receiveOne(deadLetters("orders"));
        assertEquals("stock", dead.getDeadLetterReason());
        assertEquals("no lamps are left", dead.getDeadLetterErrorDescription());
        assertEquals(4, dead.getApplicationProperties().get("shelf"));
        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void aDeadLetterNeedsNoReason() throws Exception {
        receiver.deadLetter(receiveOne(receiver));

        assertNull(receiveOne(deadLetters("orders")).getDeadLetterReason());
    }

    @Test
    void tooManyDeliveriesMakeADeadLetter() throws Exception {
        admin.updateQueue(admin.getQueue("orders").setMaxDeliveryCount(2));
        receiver.abandon(receiveOne(receiver));
        receiver.abandon(receiveOne(receiver));

        assertEquals("MaxDeliveryCountExceeded", receiveOne(deadLetters("orders")).getDeadLetterReason());
    }

    @Test
    void aDeferredMessageIsFetchedByItsNumber() throws Exception {
        ServiceBusReceivedMessage message = receiveOne(receiver);
        receiver.defer(message, new DeferOptions().setPropertiesToModify(Map.of("waits", "payment")));

        ServiceBusReceivedMessage deferred = receiver.receiveDeferredMessage(message.getSequenceNumber());
        assertEquals(ServiceBusMessageState.DEFERRED, deferred.getState());
        assertEquals(Map.of("waits", "payment"), deferred.getApplicationProperties());
    }

    /** A message that was fetched by its number is settled by a request, and not on the link. */
    @Test
    void aDeferredMessageCanBeCompleted() throws Exception {
        receiver.complete(receiver.receiveDeferredMessage(deferTheOrder()));

        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void aDeferredMessageCanBeDeadLettered() throws Exception {
        ServiceBusReceivedMessage deferred = receiver.receiveDeferredMessage(deferTheOrder());
        receiver.deadLetter(deferred, new DeadLetterOptions().setDeadLetterReason("unpaid"));

        assertEquals("unpaid", receiveOne(deadLetters("orders")).getDeadLetterReason());
    }

    @Test
    void anAbandonedDeferredMessageStaysDeferred() throws Exception {
        long number = deferTheOrder();
        receiver.abandon(receiver.receiveDeferredMessage(number));

        assertEquals("2 lamps", body(receiver.receiveDeferredMessage(number)));
    }

    @Test
    void anUnknownDeferredNumberGivesNothing() {
        // The client turns the server's "message not found" into an empty result.
        assertEquals(0, receiver.receiveDeferredMessageBatch(List.of(99L)).stream().count());
    }

    @Test
    void renewingMovesTheEndOfTheLock() throws Exception {
        ServiceBusReceivedMessage message = receiveOne(receiver);
        OffsetDateTime firstEnd = message.getLockedUntil();

        // A renewal within the same millisecond gives the same end.
        waitUntil("the lock ends later", () -> receiver.renewMessageLock(message).isAfter(firstEnd));
        receiver.complete(message);
        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void anExpiredLockCanBeNeitherRenewedNorSettled() throws Exception {
        admin.updateQueue(admin.getQueue("orders").setLockDuration(SHORT_LOCK));
        ServiceBusReceivedMessage stale = receiveOne(receiver);
        // Another receiver gets the message only once the first lock has ended.
        receiveOne(receiver("orders"));

        assertRefused(MESSAGE_LOCK_LOST, () -> receiver.renewMessageLock(stale));
        assertRefused(MESSAGE_LOCK_LOST, () -> receiver.complete(stale));
    }

    private long deferTheOrder() throws Exception {
        ServiceBusReceivedMessage message = receiveOne(receiver);
        receiver.defer(message);
        return message.getSequenceNumber();
    }
}
