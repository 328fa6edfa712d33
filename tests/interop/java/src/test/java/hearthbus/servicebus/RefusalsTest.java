package hearthbus.servicebus;

import static com.azure.messaging.servicebus.ServiceBusFailureReason.MESSAGING_ENTITY_DISABLED;
import static com.azure.messaging.servicebus.ServiceBusFailureReason.MESSAGING_ENTITY_NOT_FOUND;
import static com.azure.messaging.servicebus.ServiceBusFailureReason.UNAUTHORIZED;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.azure.core.amqp.exception.AmqpErrorCondition;
import com.azure.core.amqp.exception.AmqpException;
import com.azure.messaging.servicebus.ServiceBusClientBuilder;
import com.azure.messaging.servicebus.ServiceBusException;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.administration.models.EntityStatus;
import java.time.OffsetDateTime;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Entities that are missing, disabled or replaced, and other things that the server refuses. */
class RefusalsTest extends BusScenario {
    @Test
    void sendingToAMissingQueueFailsForGood() {
        ServiceBusException refusal = assertRefused(MESSAGING_ENTITY_NOT_FOUND, () -> send("missing", "lost"));

        assertFalse(refusal.isTransient());
    }

    @Test
    void receivingFromAMissingQueueFails() {
        AmqpException refusal = assertFailsWith(AmqpException.class, () -> receiveOne(receiver("missing")));

        assertEquals(AmqpErrorCondition.NOT_FOUND, refusal.getErrorCondition());
        assertFalse(refusal.isTransient());
    }

    @Test
    void peekingAMissingQueueFails() {
        AmqpException refusal = assertFailsWith(AmqpException.class, () -> stored("missing"));

        assertEquals(AmqpErrorCondition.NOT_FOUND, refusal.getErrorCondition());
    }

    @Test
    void aSenderIsRefusedOnlyWhileItsQueueIsDisabled() {
        ServiceBusSenderClient sender = sender("orders");
        sender.sendMessage(new ServiceBusMessage("before"));

        setStatus(EntityStatus.SEND_DISABLED);
        assertRefused(MESSAGING_ENTITY_DISABLED, () -> sender.sendMessage(new ServiceBusMessage("during")));

        setStatus(EntityStatus.ACTIVE);
        sender.sendMessage(new ServiceBusMessage("after"));
        assertEquals(List.of("before", "after"), stored("orders"));
    }

    @Test
    void receivingFromADisabledQueueFails() {
        setStatus(EntityStatus.DISABLED);

        AmqpException refusal = assertFailsWith(AmqpException.class, () -> receiveOne(receiver("orders")));
        assertEquals(AmqpErrorCondition.ENTITY_DISABLED_ERROR, refusal.getErrorCondition());
    }

    @Test
    void aScheduledMessageCanBeCancelledWhileSendingIsDisabled() {
        ServiceBusSenderClient sender = sender("orders");
        long number = sender.scheduleMessage(new ServiceBusMessage("later"), OffsetDateTime.now().plusHours(1));
        setStatus(EntityStatus.SEND_DISABLED);

        sender.cancelScheduledMessage(number);
        assertEquals(List.of(), stored("orders"));
    }

    @Test
    void aSenderSurvivesItsQueueBeingCreatedAgain() {
        ServiceBusSenderClient sender = sender("orders");
        sender.sendMessage(new ServiceBusMessage("before"));
        admin.deleteQueue("orders");
        admin.createQueue("orders");

        sender.sendMessage(new ServiceBusMessage("after"));
        assertEquals(List.of("after"), stored("orders"));
    }

    @Test
    void schedulingSurvivesItsQueueBeingCreatedAgain() {
        ServiceBusSenderClient sender = sender("orders");
        OffsetDateTime later = OffsetDateTime.now().plusHours(1);
        sender.scheduleMessage(new ServiceBusMessage("before"), later);
        admin.deleteQueue("orders");
        admin.createQueue("orders");

        sender.scheduleMessage(new ServiceBusMessage("after"), later);
        assertEquals(List.of("after"), stored("orders"));
    }

    @Test
    void aWrongKeyIsRefused() {
        ServiceBusClientBuilder stranger = client().connectionString(server.connectionString("wrong"));
        ServiceBusSenderClient sender = closeLater(stranger.sender().queueName("orders").buildClient());

        assertRefused(UNAUTHORIZED, () -> sender.sendMessage(new ServiceBusMessage("unwelcome")));
    }

    private void setStatus(EntityStatus status) {
        admin.updateQueue(admin.getQueue("orders").setStatus(status));
    }
}
