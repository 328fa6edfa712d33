package hearthbus.servicebus;

import static com.azure.messaging.servicebus.ServiceBusFailureReason.MESSAGING_ENTITY_DISABLED;
import static hearthbus.Waiting.DEADLINE;
import static hearthbus.Waiting.waitUntil;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import com.azure.messaging.servicebus.ServiceBusClientBuilder.ServiceBusProcessorClientBuilder;
import com.azure.messaging.servicebus.ServiceBusException;
import com.azure.messaging.servicebus.ServiceBusMessage;
import com.azure.messaging.servicebus.ServiceBusProcessorClient;
import com.azure.messaging.servicebus.ServiceBusReceivedMessage;
import com.azure.messaging.servicebus.ServiceBusSenderClient;
import com.azure.messaging.servicebus.administration.models.CreateQueueOptions;
import com.azure.messaging.servicebus.administration.models.EntityStatus;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** The processor and the session processor, which receive and settle by themselves. */
class BusProcessorsTest extends BusScenario {
    private final List<String> handled = new CopyOnWriteArrayList<>();
    private final List<Throwable> errors = new CopyOnWriteArrayList<>();

    @Test
    void aProcessorCompletesEachMessageOnce() throws Exception {
        List<String> sent = numbered("order", 50);
        send("orders", sent.toArray(String[]::new));
        start(processor("orders")
            .maxConcurrentCalls(4)
            .processMessage(context -> handled.add(body(context.getMessage())))
            .buildProcessorClient());

        waitUntilEmpty("orders");
        assertEquals(sent, sorted(handled));
        assertEquals(List.of(), errors);
    }

    @Test
    void aMessageWhoseHandlerAlwaysThrowsBecomesADeadLetter() throws Exception {
        admin.updateQueue(admin.getQueue("orders").setMaxDeliveryCount(3));
        send("orders", "poison");
        start(processor("orders")
            .processMessage(context -> {
                handled.add(body(context.getMessage()));
                throw new IllegalStateException("the handler fails");
            })
            .buildProcessorClient());

        assertEquals("poison", body(receiveOne(deadLetters("orders"))));
        assertEquals(3, handled.size());
    }

    /** The processor renews when half of the lock is left, which must be enough on a busy machine. */
    @Test
    void aProcessorRenewsTheLockOfASlowHandler() throws Exception {
        admin.updateQueue(admin.getQueue("orders").setLockDuration(Duration.ofSeconds(20)));
        send("orders", "slow");
        CompletableFuture<ServiceBusReceivedMessage> received = new CompletableFuture<>();
        CompletableFuture<Void> mayFinish = new CompletableFuture<>();
        start(processor("orders")
            .processMessage(context -> {
                received.complete(context.getMessage());
                mayFinish.join();
            })
            .buildProcessorClient());
        afterTheTest(() -> mayFinish.complete(null));

        ServiceBusReceivedMessage message = received.get(DEADLINE.toSeconds(), TimeUnit.SECONDS);
        OffsetDateTime firstEnd = message.getLockedUntil();
        waitUntil("the lock ends later", () -> message.getLockedUntil().isAfter(firstEnd));
        mayFinish.complete(null);
        waitUntilEmpty("orders");
        assertEquals(List.of(), errors);
    }

    @Test
    void aProcessorGoesOnWhenItsQueueIsCreatedAgain() throws Exception {
        send("orders", "before");
        start(processor("orders")
            .processMessage(context -> handled.add(body(context.getMessage())))
            .buildProcessorClient());
        waitUntilEmpty("orders");

        admin.deleteQueue("orders");
        admin.createQueue("orders");
        send("orders", "after");
        waitUntilEmpty("orders");
        assertEquals(List.of("before", "after"), handled);
    }

    @Test
    void aProcessorReportsADisabledQueue() throws Exception {
        admin.updateQueue(admin.getQueue("orders").setStatus(EntityStatus.RECEIVE_DISABLED));
        start(processor("orders").processMessage(context -> {}).buildProcessorClient());

        waitUntil("the processor reports an error", () -> !errors.isEmpty());
        ServiceBusException error = assertInstanceOf(ServiceBusException.class, errors.get(0));
        assertEquals(MESSAGING_ENTITY_DISABLED, error.getReason());
    }

    @Test
    void aSessionProcessorKeepsEachSessionsOrder() throws Exception {
        admin.createQueue("carts", new CreateQueueOptions().setSessionRequired(true));
        List<String> sessions = List.of("ann", "bob", "cat");
        ServiceBusSenderClient sender = sender("carts");
        for (String session : sessions) {
            for (String item : numbered(session, 5)) {
                sender.sendMessage(new ServiceBusMessage(item).setSessionId(session));
            }
        }
        // With more sessions than places, the processor must give up an idle one to finish.
        start(client()
            .sessionProcessor()
            .queueName("carts")
            .maxConcurrentSessions(2)
            .sessionIdleTimeout(Duration.ofSeconds(3))
            .processMessage(context -> handled.add(body(context.getMessage())))
            .processError(context -> errors.add(context.getException()))
            .buildProcessorClient());

        waitUntilEmpty("carts");
        for (String session : sessions) {
            List<String> own = handled.stream().filter(item -> item.startsWith(session)).toList();
            assertEquals(numbered(session, 5), own);
        }
    }

    private ServiceBusProcessorClientBuilder processor(String queue) {
        return client().processor().queueName(queue).processError(context -> errors.add(context.getException()));
    }

    private void start(ServiceBusProcessorClient processor) {
        closeLater(processor).start();
    }

    private void waitUntilEmpty(String queue) throws Exception {
        waitUntil("the queue is empty", () -> admin.getQueueRuntimeProperties(queue).getTotalMessageCount() == 0);
    }
}
