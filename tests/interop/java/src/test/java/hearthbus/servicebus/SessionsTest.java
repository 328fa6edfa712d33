package hearthbus.servicebus;

import static com.azure.messaging.servicebus.ServiceBusFailureReason.SESSION_LOCK_LOST;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.azure.core.amqp.exception.AmqpErrorCondition;
import com.azure.core.amqp.exception.AmqpException;
import com.azure.messaging.servicebus.ServiceBusException;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusReceiverClient;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.ServiceBusSessionReceiverClient;
import com.azure.messaging.servicebus.administration.models.CreateQueueOptions;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Sessions, their locks and their state. */
class SessionsTest extends BusScenario {
    @BeforeEach
    void sendToTwoSessions() {
        admin.createQueue("carts", new CreateQueueOptions().setSessionRequired(true));
        ServiceBusSenderClient sender = sender("carts");
        sender.sendMessage(new ServiceBusMessage("lamp").setSessionId("ann"));
        sender.sendMessage(new ServiceBusMessage("desk").setSessionId("bob"));
        sender.sendMessage(new ServiceBusMessage("bulb").setSessionId("ann"));
    }

    @Test
    void aSessionGivesItsOwnMessagesInOrder() throws Exception {
        assertEquals(List.of("lamp", "bulb"), bodies(receive(accept("ann"), 2)));
    }

    @Test
    void aPeekShowsOnlyTheSession() {
        assertEquals(List.of("lamp", "bulb"), bodies(peekAll(accept("ann"))));
    }

    @Test
    void theNextSessionIsOneThatIsFree() throws Exception {
        accept("ann");
        ServiceBusReceiverClient next = closeLater(sessions().acceptNextSession());

        assertEquals("bob", next.getSessionId());
        assertEquals("desk", body(receiveOne(next)));
    }

    @Test
    void aHeldSessionCannotBeAccepted() {
        accept("ann");

        AmqpException refusal = assertFailsWith(AmqpException.class, () -> accept("ann"));
        assertEquals(AmqpErrorCondition.SESSION_CANNOT_BE_LOCKED, refusal.getErrorCondition());
    }

    @Test
    void aNewSessionHasNoState() {
        assertNull(accept("ann").getSessionState());
    }

    @Test
    void stateOutlivesItsReceiver() throws Exception {
        byte[] state = {1, 2, 3};
        ServiceBusReceiverClient first = accept("ann");
        first.setSessionState(state);
        first.close();

        assertArrayEquals(state, acceptOnceFree("ann").getSessionState());
    }

    @Test
    void stateCanBeCleared() {
        ServiceBusReceiverClient session = accept("ann");
        session.setSessionState(new byte[] {1});
        session.setSessionState(null);

        assertNull(session.getSessionState());
    }

    @Test
    void renewingMovesTheEndOfTheSessionsLock() throws Exception {
        ServiceBusReceiverClient session = accept("ann");
        OffsetDateTime firstEnd = session.renewSessionLock();

        assertTrue(firstEnd.isAfter(OffsetDateTime.now()));
        waitUntil("the lock ends later", () -> session.renewSessionLock().isAfter(firstEnd));
    }

    @Test
    void aSessionDefersAndCompletes() throws Exception {
        ServiceBusReceiverClient session = accept("ann");
        ServiceBusReceivedMessage lamp = receiveOne(session);
        session.defer(lamp);
        session.complete(session.receiveDeferredMessage(lamp.getSequenceNumber()));

        assertEquals(List.of("bulb"), bodies(peekAll(session)));
    }

    @Test
    void aSessionWhoseLockEndedCannotBeRenewed() throws Exception {
        admin.updateQueue(admin.getQueue("carts").setLockDuration(SHORT_LOCK));
        ServiceBusReceiverClient stale = accept("ann");
        acceptOnceFree("ann");

        assertRefused(SESSION_LOCK_LOST, stale::renewSessionLock);
    }

    @Test
    void aPlainReceiverIsRefusedWithoutAdviceAboutRust() {
        Throwable refusal = assertFailsWith(UnsupportedOperationException.class, () -> receiveOne(receiver("carts")));

        assertTrue(refusal.getMessage().contains("requires sessions"), refusal.getMessage());
        assertFalse(refusal.getMessage().contains("::"), refusal.getMessage());
    }

    @Test
    void aMessageWithoutASessionIsRefused() {
        ServiceBusException refusal = assertFailsWith(ServiceBusException.class, () -> send("carts", "stray"));

        assertFalse(refusal.isTransient());
        assertEquals(3, admin.getQueueRuntimeProperties("carts").getActiveMessageCount());
    }

    private ServiceBusSessionReceiverClient sessions() {
        return closeLater(client()
            .sessionReceiver()
            .queueName("carts")
            .maxAutoLockRenewDuration(Duration.ZERO)
            .buildClient());
    }

    private ServiceBusReceiverClient accept(String id) {
        return closeLater(sessions().acceptSession(id));
    }

    /** Closing a receiver does not wait for the server, so its session is free only a little later. */
    private ServiceBusReceiverClient acceptOnceFree(String id) throws Exception {
        ServiceBusSessionReceiverClient sessions = sessions();
        List<ServiceBusReceiverClient> accepted = new ArrayList<>();
        waitUntil("the session is free", () -> {
            try {
                return accepted.add(sessions.acceptSession(id));
            } catch (AmqpException refusal) {
                assertEquals(AmqpErrorCondition.SESSION_CANNOT_BE_LOCKED, refusal.getErrorCondition());
                return false;
            }
        });
        return closeLater(accepted.get(0));
    }
}
